// An instruction that is not translated is refused by name, with the setting that keeps a program from sending it.
//! rejected `add.sat.s32`. If the program sends it because of the vendor's name, set CLVK_IDENTITY=vendor=clvk-rs

kernel void saturate(global int *p) { asm("add.sat.s32 %0, %0, %0;" : "+r"(*p)); }
