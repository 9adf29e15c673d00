//@ error :6:25: error: this call of 'odd' is recursive
int even(int n);
int odd(int n) { return n ? even(n - 1) : 0; }

// The line is that of the call that closes the cycle.
int even(int n) {return odd(n - 1); }

kernel void k(global int *out) { *out = odd(*out); }
