// Forty vectors and a buffer after them.
//! run test
//! value int 0..4
//! value int 4..8
//! value int 8..12
//! value int 12..16
//! value int 16..20
//! value int 20..24
//! value int 24..28
//! value int 28..32
//! value int 32..36
//! value int 36..40
//! value int 40..44
//! value int 44..48
//! value int 48..52
//! value int 52..56
//! value int 56..60
//! value int 60..64
//! value int 64..68
//! value int 68..72
//! value int 72..76
//! value int 76..80
//! value int 80..84
//! value int 84..88
//! value int 88..92
//! value int 92..96
//! value int 96..100
//! value int 100..104
//! value int 104..108
//! value int 108..112
//! value int 112..116
//! value int 116..120
//! value int 120..124
//! value int 124..128
//! value int 128..132
//! value int 132..136
//! value int 136..140
//! value int 140..144
//! value int 144..148
//! value int 148..152
//! value int 152..156
//! value int 156..160
//! out int 85280 86100 86920 87740

#define TEN(f, p) f(p##0) f(p##1) f(p##2) f(p##3) f(p##4) f(p##5) f(p##6) f(p##7) f(p##8) f(p##9)
#define ALL(f) TEN(f, a) TEN(f, b) TEN(f, c) TEN(f, d)
#define DECLARE(name) int4 name,
#define ADD(name) sum += name * ++weight;

kernel void test(ALL(DECLARE) global int4 *out)
{
    int4 sum = 0;
    int weight = 0;
    ALL(ADD)
    *out = sum;
}
