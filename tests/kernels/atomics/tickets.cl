// An atomic's result is unique, and the counter is a member of a struct beside bytes that others write.
//! run test global=64
//! inout uchar 0*64 int 0 -> uchar 1*64 int 64

typedef struct { uchar taken[64]; int next; } Desk;

kernel void test(global Desk *desk)
{
    desk->taken[atomic_inc(&desk->next)]++;
}
