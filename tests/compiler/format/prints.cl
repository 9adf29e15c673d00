//@ options -DOFFSET=2
//@ requires cl_khr_byte_addressable_store
//@ run greet
//@   value int 42
//@ prints hello 44
//@ prints   indented
kernel void greet(int number)
{
    printf("%s %d\n  indented\n", "hello", number + OFFSET);
}
