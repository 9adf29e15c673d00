//@ error :4:12:
//@ error undeclared identifier 'missing'
kernel void broken(global int *out) {
    *out = missing;
}
