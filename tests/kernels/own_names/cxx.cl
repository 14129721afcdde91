// In C++ every function is overloadable, so each can share a builtin's name.
//! options -cl-std=CLC++2021
//! run test
//! value int -7
//! out int 7 9 2 -7 30 1 5 29 3

struct Pair { int a, b; };
Pair abs(Pair p) { return {(int)abs(p.a), (int)abs(p.b)}; }
template <class T> T larger(T a, T b) { return max(a, b); }
namespace mine { int clamp(int x, int, int) { return x; } }
struct Counter { int popcount(int) const { return 1; } };
template <class T> T clz(T) { return -1; }
struct Root { Root(float) {} };
Root sqrt(Root root) { return root; }
template <class T> T min(T a, T b, T c) { return min(a, min(b, c)); }

kernel void test(int n, global int *out)
{
    Pair p = abs(Pair{n, n - 2});
    out[0] = p.a;
    out[1] = p.b;
    out[2] = larger(n, 2);
    out[3] = mine::clamp(n, 0, 1);
    out[4] = popcount(n);
    out[5] = Counter().popcount(n);
    out[6] = min(-n, 5, 6);
    out[7] = clz(-n);
    // Were the builtin hidden, this would be a `Root`, and the error would name no function.
    out[8] = round(sqrt(2.0f - n) + 0.1f);
}
