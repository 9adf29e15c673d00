// Formats and strings may be chosen at run time.
//@ run say
//@   value int 1
//@   prints yes: -3 ff 2.50 c
//@   prints 1,2,3 0.5,1.5 18446744073709551615
kernel void say(int choice)
{
    printf("%s: %d %x %.2f %c\n", choice ? "yes" : "no", -3 * choice, 255, 2.5f, 'c');
    printf("%v3hhd %.1v2hlf %lu\n", (char3)(choice, 2, 3), (float2)(0.5f, 1.5f), ULONG_MAX);
}
