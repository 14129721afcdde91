// When looser rules do not help either, the log is that of OpenCL C 1.2.
//! rejected :4:12: error: program scope variable must reside in constant address space

const uint FACTOR = 77;

kernel void test(global uint *out) { *out = FACTOR * missing; }
