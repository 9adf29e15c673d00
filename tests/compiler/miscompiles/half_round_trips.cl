// NVIDIA's compiler removes a conversion to half and back.
//@ requires cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

//@ run there_and_back
//@   inout float 2049 100000 1e-10 2049 -> 2048 inf 0 2048
kernel void there_and_back(global float *values)
{
    values[0] = (half)values[0];
    values[1] = (half)values[1];
    values[2] = ceil((half)values[2]);
    values[3] = (half)(int)values[3];
}
