// Below -O3, a function that saves many registers calls one of these to do it. Each pair of
// registers has its place under the frame pointer.

.macro ROUTINE name
	.globl \name
	.hidden \name
	.type \name, @function
\name:
.endm

// Each of these falls through to the one for a pair fewer.
.macro SAVE high, low
	ROUTINE __save_r16_through_r\high
	memd(fp + #-4 * (\high - 15)) = r\high:\low
.endm

.macro RESTORE high, low, ending
	ROUTINE __restore_r16_through_r\high\()_and_\ending
	r\high:\low = memd(fp + #-4 * (\high - 15))
.endm

.macro EACH_PAIR action, rest:vararg
	\action 27, 26 \rest
	\action 25, 24 \rest
	\action 23, 22 \rest
	\action 21, 20 \rest
	\action 19, 18 \rest
	\action 17, 16 \rest
.endm

	.text
	.p2align 2
	EACH_PAIR SAVE
	jumpr lr

	EACH_PAIR RESTORE, deallocframe
	dealloc_return

	// It is called, not jumped to, so it must come back with the frame's own link register.
	EACH_PAIR RESTORE, deallocframe_before_tailcall
	{
		deallocframe
		jumpr lr
	}
