//! The IR's text form. `Display` prints a [`Function`], and [`parse`] reads it back.
//!
//! ```text
//! results f32                                 // only in a function that returns values
//! slot0 = size 16 align 4
//! region0 = local f32 length 64 start 0x40000000
//! block0(v0: i32):
//!     v1: i64 = offset.4 &buffer0.align16, v0
//!     v2: f32 = load.global.align4.invariant v1
//!     v3: bool = flt v2, 1.5:f32
//!     branch v3, block1(v2), block1(0.0:f32)
//! block1(v4: f32):
//!     return v4
//! ```
//!
//! An operation's attributes follow its name, after dots. Leaves are written where they are used:
//!
//! | Leaf | Examples |
//! |---|---|
//! | a constant | `-1:i32`, `1.5:f32`, `true`; a half or a NaN by its bits, as in `0x3c00:f16` |
//! | an object's address | `&slot0.align4`, `&buffer2.align16` |
//! | an input | `$query.global_id.0:i64`, `$param.arg.2.0:i32`, `$builtin.workgroup_id.0.max255:i32` |
//!
//! Printing numbers values and blocks in order. The parser takes any names, and folds nothing. A value must be defined
//! above its uses.

mod keywords;
mod parse;
mod print;
mod words;

use rustc_hash::FxHashMap;

use super::{Cfg, Function, Terminator, Value};
pub use parse::parse;

/// Whether two functions differ only in unreachable blocks, and in how values and blocks are numbered.
pub fn are_equal(left: &Function, right: &Function) -> bool {
    let (left_cfg, right_cfg) = (Cfg::new(left), Cfg::new(right));
    if (&left.results, &left.slots, &left.regions) != (&right.results, &right.slots, &right.regions)
        || left_cfg.order.len() != right_cfg.order.len()
    {
        return false;
    }
    let same_operation = |a: Value, b: Value| (left.op(a), left.ty(a)) == (right.op(b), right.ty(b));
    let mut counterparts: FxHashMap<Value, Value> = FxHashMap::default();
    let same_values = |counterparts: &FxHashMap<Value, Value>, a: &[Value], b: &[Value]| {
        let same = |(&a, &b): (&Value, &Value)| {
            if left.op(a).is_leaf() { same_operation(a, b) } else { counterparts.get(&a) == Some(&b) }
        };
        a.len() == b.len() && a.iter().zip(b).all(same)
    };
    for (&a, &b) in left_cfg.order.iter().zip(&right_cfg.order) {
        let (a, b) = (&left.blocks[a], &right.blocks[b]);
        let shape = |terminator: &Terminator| std::mem::discriminant(terminator);
        if (a.params.len(), a.insts.len(), a.unroll) != (b.params.len(), b.insts.len(), b.unroll)
            || shape(&a.terminator) != shape(&b.terminator)
        {
            return false;
        }
        for (&a, &b) in a.params.iter().chain(&a.insts).zip(b.params.iter().chain(&b.insts)) {
            if !same_operation(a, b) || !same_values(&counterparts, left.args(a), right.args(b)) {
                return false;
            }
            counterparts.insert(a, b);
        }
        let same_edges = a.terminator.edges().iter().zip(b.terminator.edges()).all(|(a, b)| {
            left_cfg.position(a.to) == right_cfg.position(b.to) && same_values(&counterparts, &a.args, &b.args)
        });
        if !same_edges || !same_values(&counterparts, a.terminator.operands(), b.terminator.operands()) {
            return false;
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = "\
results f32
slot0 = size 16 align 4
region0 = local f32 length 64 start 0x40000000
block0(v0: i32):
    v1: i64 = offset.-4 &buffer0.align16, v0
    v2: i32 = load.global.align4.volatile.invariant.as_i8.in_arg3 v1
    v3: i32 = add.nsw v2, $param.image_extent.1.2.0:i32
    v4: i32 = atomic.compare_exchange.region0.align4 v3, 1:i32, 0:i32, -1:i32, $builtin.workgroup_id.1.max7:i32
    store.private.align8.x2 &slot0.align4, 0x7fc00001:f32, -0.0:f32
    v5: i32 = clock.device
    v6: i32 = lane.1 v5
    v7 = pure_call.function3 0x3c00:f16, inf:f64, $query.global_id.2:i64, $sampler.1:i64, $push.0:i32
    v8: f32 = lane.0 v7
    jump block1(true)
block1(v9: bool) no_unroll:
    branch v9, block1(false), block2()
block2():
    return v8
";

    #[test]
    fn printing_gives_the_text_that_was_parsed() {
        assert_eq!(parse(SAMPLE).unwrap().to_string(), SAMPLE);
    }

    #[test]
    fn functions_that_differ_anywhere_are_not_equal() {
        let original = parse(SAMPLE).unwrap();
        assert!(are_equal(&original, &parse(&SAMPLE.replace("v3", "sum")).unwrap()));
        for (from, to) in [
            (".nsw", ""),
            (".in_arg3", ""),
            ("region0.align4 v3", "region0.align4 v2"),
            ("-0.0", "0.0"),
            (" no_unroll", ""),
            ("block1(false), block2()", "block2(), block1(false)"),
            ("length 64", "length 65"),
            ("return v8", "return 1.0:f32"),
        ] {
            assert!(!are_equal(&original, &parse(&SAMPLE.replace(from, to)).unwrap()), "{from}");
        }
    }

    #[test]
    fn mistakes_are_reported() {
        for (from, to, complaint) in [
            ("add.nsw", "ad", "line 7: `ad` is not an operation"),
            ("add.nsw", "add.nws", "line 7: `nws` is out of place"),
            ("lane.1 v5", "lane.1 v9", "line 11: `v9` is not defined above"),
            ("v6:", "v5:", "line 11: `v5` is defined twice"),
            ("jump block1", "jump block9", "line 14: there is no block `block9`"),
            ("add.nsw v2,", "add.nsw v1,", "line 7: the operands have the wrong types"),
            ("&slot0", "&slot1", "line 9: slot1 is not declared"),
            ("    return v8\n", "", "the last block does not end"),
        ] {
            let error = parse(&SAMPLE.replace(from, to)).unwrap_err().to_string();
            assert!(error.contains(complaint), "{error}");
        }
    }
}
