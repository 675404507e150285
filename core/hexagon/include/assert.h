// As in the standard, each inclusion looks at NDEBUG anew.
#undef assert

#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) ((__VA_ARGS__) ? (void)0 : __assert_fail(#__VA_ARGS__, __FILE__, __LINE__))
#endif

#ifdef __cplusplus
extern "C"
#elif __STDC_VERSION__ < 202311L
#define static_assert _Static_assert
#endif
    __attribute__((noreturn)) void __assert_fail(const char* claim, const char* file, int line);
