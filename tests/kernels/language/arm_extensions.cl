// Arm's dot products, in OpenCL C 1.2, over a range that its work-groups do not divide.
//! options -cl-arm-non-uniform-work-group-size
//! requires cl_arm_integer_dot_product_accumulate_saturate_int8 cl_arm_non_uniform_work_group_size
//! run dots global=3 local=2
//! in char 1 -2 3 -4 -128*4 127*4
//! out int 30 128030 35 2147483647 2 65536 65536 65541 2147483647 2 64516 64516 64521 2147483647 1

kernel void dots(global const char4 *in, global int *out) {
    char4 x = in[get_global_id(0)];
    out += 5 * get_global_id(0);
    out[0] = arm_dot(x, x);
    out[1] = arm_dot(as_uchar4(x), as_uchar4(x));
    out[2] = arm_dot_acc(x, x, 5);
    out[3] = arm_dot_acc_sat(x, x, INT_MAX - 9);
    out[4] = get_local_size(0);
}
