// The specification's common functions.
#ifndef real
#include <prelude.h>
#define SUBJECT <common.cl>
#define WITH_HALF
#include <each_float.h>
#else

real BUILTIN(fmin_common)(real x, real y) { return fmin(x, y); }
real BUILTIN(fmax_common)(real x, real y) { return fmax(x, y); }
real BUILTIN(fclamp)(real x, real low, real high) { return fmin(fmax(x, low), high); }
real BUILTIN(degrees)(real angle) { return angle * K(180 / M_PI); }
real BUILTIN(radians)(real angle) { return angle * K(M_PI / 180); }
real BUILTIN(mix)(real x, real y, real weight) { return mad(y - x, weight, x); }
real BUILTIN(step)(real edge, real x) { return x < edge ? K(0) : K(1); }
real BUILTIN(sign)(real x) { return isnan(x) ? 0 : copysign(x == 0 ? K(0) : K(1), x); }

real BUILTIN(div)(real, real);

real BUILTIN(smoothstep)(real from, real to, real x) {
    real t = clamp(BUILTIN(div)(x - from, to - from), K(0), K(1));
    return t * t * mad(t, K(-2), K(3));
}

#endif
