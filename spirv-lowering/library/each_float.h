// Includes the file named by SUBJECT once for float and once for double, and for half too if WITH_HALF is defined.
// There `real` is the type and `bits` the unsigned integer of its size.

#ifdef WITH_HALF
#define real half
#define bits ushort
#define WIDTH 16
#define FRACTION_BITS 10
#define BIAS 15
#include SUBJECT
#undef real
#undef bits
#undef WIDTH
#undef FRACTION_BITS
#undef BIAS
#undef WITH_HALF
#endif

#define real float
#define bits uint
#define WIDTH 32
#define FRACTION_BITS 23
#define BIAS 127
#include SUBJECT
#undef real
#undef bits
#undef WIDTH
#undef FRACTION_BITS
#undef BIAS

#define real double
#define bits ulong
#define WIDTH 64
#define FRACTION_BITS 52
#define BIAS 1023
#include SUBJECT
#undef real
#undef bits
#undef WIDTH
#undef FRACTION_BITS
#undef BIAS

#undef SUBJECT
