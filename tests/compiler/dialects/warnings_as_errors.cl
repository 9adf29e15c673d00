// A broken rule gets a warning, so this option refuses it.
//@ options -Werror
//@ error error: program scope variable must reside in constant address space
const int STEP = 2;
kernel void step(global int *out) { *out += STEP; }
