//! The words of the text form. Printing and parsing share each table.

use spirv::{BuiltIn, Scope};

use crate::ir::*;

pub trait Keyword: Sized {
    fn keyword(self) -> &'static str;
    fn from_keyword(word: &str) -> Option<Self>;
}

/// The `match` makes a variant without a word a compile error, unless the table ends in `..`.
macro_rules! keywords {
    ($($ty:ident { $($variant:ident $word:literal),* $(; $rest:tt)? })*) => {$(
        impl Keyword for $ty {
            fn keyword(self) -> &'static str {
                match self {
                    $($ty::$variant => $word,)*
                    $(_ => stringify!($rest),)?
                }
            }

            fn from_keyword(word: &str) -> Option<Self> {
                match word {
                    $($word => Some($ty::$variant),)*
                    _ => None,
                }
            }
        }
    )*};
}

keywords! {
    Ty { Void "void", Bool "bool", I8 "i8", I16 "i16", I32 "i32", I64 "i64", F16 "f16", F32 "f32", F64 "f64" }
    IntOp {
        Add "add", Sub "sub", Mul "mul", UDiv "udiv", SDiv "sdiv", URem "urem", SRem "srem", And "and", Or "or",
        Xor "xor", Shl "shl", LShr "lshr", AShr "ashr"
    }
    FloatOp { Add "fadd", Sub "fsub", Mul "fmul", Div "fdiv" }
    IntCompare { Eq "eq", Ne "ne", ULt "ult", ULe "ule", SLt "slt", SLe "sle" }
    FloatCompare { Eq "feq", Ne "fne", Lt "flt", Le "fle" }
    Cast {
        Trunc "trunc", ZExt "zext", SExt "sext", Bits "bitcast", FloatResize "fresize", SToF "stof", UToF "utof",
        FToS "ftos", FToU "ftou"
    }
    Math {
        Neg "fneg", Abs "fabs", Floor "floor", Ceil "ceil", Trunc "ftrunc", Rint "rint", Sqrt "sqrt", Rsqrt "rsqrt",
        Sin "sin", Cos "cos", Tan "tan", Exp "exp", Exp2 "exp2", Log "log", Log2 "log2", Pow "pow", Fma "fma",
        Mad "mad", FMin "fmin", FMax "fmax", SMin "smin", SMax "smax", UMin "umin", UMax "umax", FindMsb "find_msb",
        FindLsb "find_lsb", PopCount "popcount", BitReverse "bit_reverse", UMulHi "umul_hi", SMulHi "smul_hi",
        SDot "sdot", UDot "udot", SUDot "sudot",
        PackHalf "pack_half", UnpackHalf "unpack_half"
    }
    Atomic {
        Load "load", Store "store", Exchange "exchange", CompareExchange "compare_exchange", Add "add", SMin "smin",
        SMax "smax", UMin "umin", UMax "umax", And "and", Or "or", Xor "xor", FloatAdd "fadd", FloatMin "fmin",
        FloatMax "fmax"
    }
    Expectation { Divisor "divisor", Texel "texel", Element "element", Loaded "loaded" }
    SubgroupOp { Ballot "ballot", Shuffle "shuffle", Combine "combine" }
    ImageOp {
        Extent "extent", Order "order", ChannelType "channel_type", InBuffer "in_buffer", Levels "levels",
        Read "read", Sample "sample", Write "write"
    }
    Query {
        WorkDim "work_dim", GlobalId "global_id", GlobalSize "global_size", GlobalOffset "global_offset",
        GlobalLinearId "global_linear_id", LocalId "local_id", LocalSize "local_size",
        EnqueuedLocalSize "enqueued_local_size", LocalLinearId "local_linear_id", GroupId "group_id",
        GroupCount "group_count", SubgroupId "subgroup_id", SubgroupLocalId "subgroup_local_id",
        SubgroupSize "subgroup_size", SubgroupMaxSize "subgroup_max_size", SubgroupCount "subgroup_count",
        EnqueuedSubgroupCount "enqueued_subgroup_count"
    }
    BuiltIn {
        GlobalInvocationId "global_invocation_id",
        LocalInvocationId "local_invocation_id", WorkgroupId "workgroup_id", NumWorkgroups "num_workgroups",
        SubgroupId "subgroup_id", SubgroupLocalInvocationId "subgroup_local_invocation_id"; ..
    }
    Scope { Device "device", Subgroup "subgroup"; .. }
}
