// Enabling an extension that the device lacks draws a warning, which -Werror makes an error.
//! options -Werror
//! rejected made_up_extension

#pragma OPENCL EXTENSION made_up_extension : enable

kernel void test(void) {}
