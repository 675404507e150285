"""`./dev package`: kdyno as files that run on other machines. See docs/install.md."""
