// Options of Intel's, NVIDIA's and AMD's compilers.
//@ options -O3 -cl-intel-256-GRF-per-thread -cl-nv-maxrregcount 32 -fno-bin-source -cl-nv-cstd=CL1.1 -DFIRST=7
//@ log note: option "-cl-intel-256-GRF-per-thread" only tunes another compiler, and is ignored
//@ run versions
//@   out int 7 110
kernel void versions(global int *out) { out[0] = FIRST, out[1] = __OPENCL_C_VERSION__; }
