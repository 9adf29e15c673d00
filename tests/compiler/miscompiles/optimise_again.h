// NVIDIA's compiler optimises a kernel once more where it takes a double's root, and many of its faults need that.
#ifdef cl_khr_fp64
#define OPTIMISE_AGAIN(pointer) \
    if (get_global_size(0) == 77777) *(global double *)(pointer) = sqrt(*(global double *)(pointer))
#else
#define OPTIMISE_AGAIN(pointer)
#endif
