//! Bit fields, integer dot products, float atomics, clocks, branch hints, and Intel's block reads and writes.

use std::ptr::null_mut;

use tests::sys::*;
use tests::{Cl, Mem, create};

use super::scalar::{INT, Scalar, UINT};
use super::{evaluate, for_types, judge_all};

const OPTIONS: &str = "-cl-std=CL3.0";

fn bit_fields(cl: &Cl, t: Scalar) {
    tests::require!(cl.has("cl_khr_extended_bit_ops"), "the device lacks them");
    let field = "n & 255, n >> 8";
    let expressions = [
        format!("bitfield_insert(x, y, {field})"),
        format!("bitfield_extract_unsigned(x, {field})"),
        format!("bitfield_extract_signed(x, {field})"),
        "bit_reverse(x)".into(),
    ]
    .map(|text| (t, text));
    let fields = (0..=t.bits).flat_map(|offset| (0..=t.bits - offset).map(move |count| offset | count << 8));
    let rows: Vec<_> = t.rows::<2>(3000).iter().zip(fields.cycle()).map(|(&[x, y], n)| [x, y, n.into()]).collect();
    judge_all(&expressions, &evaluate(cl, t, OPTIONS, &expressions, &rows), |index, row, got| {
        let [x, y, n] = rows[row].map(i128::from);
        let (offset, mask) = (n & 255, (1 << (n >> 8)) - 1);
        let (field, reversed) = (x >> offset & mask, (x as u64).reverse_bits() >> (64 - t.bits));
        let signed = if field > mask / 2 { field | !mask } else { field };
        let want =
            [x & !(mask << offset) | (y & mask) << offset, field, signed, reversed.into()][index] as u64 & t.mask();
        (got != want).then(|| format!("{:x?} gave {got:#x}, not {want:#x}", rows[row]))
    });
}

for_types!(bit_fields: char_fields CHAR, ushort_fields USHORT, int_fields INT, ulong_fields ULONG);

#[test]
fn integer_dot_products() {
    let cl = tests::open();
    tests::require!(cl.has("cl_khr_integer_dot_product"), "the device lacks them");
    let (mut expressions, mut cases) = (Vec::new(), Vec::new());
    for signs in ["uu", "ss", "us", "su"] {
        let (t, signed) = (if signs == "uu" { UINT } else { INT }, [0, 1].map(|side| signs.as_bytes()[side] == b's'));
        let [left, right] = signed.map(|signed| if signed { "as_char4" } else { "as_uchar4" });
        let (vectors, name) = (format!("{left}(x), {right}(y)"), t.name);
        for text in [
            format!("dot({vectors})"),
            format!("dot_4x8packed_{signs}_{name}(x, y)"),
            format!("dot_acc_sat({vectors}, ({name})z)"),
            format!("dot_acc_sat_4x8packed_{signs}_{name}(x, y, z)"),
        ] {
            cases.push((signed, text.contains("acc_sat")));
            expressions.push((t, text));
        }
    }
    let rows = UINT.rows::<3>(1000);
    judge_all(&expressions, &evaluate(&cl, UINT, OPTIONS, &expressions, &rows), |index, row, got| {
        let ((signed, accumulates), t, operands) = (cases[index], expressions[index].0, rows[row]);
        let byte = |side: usize, lane: usize| match operands[side].to_le_bytes()[lane] {
            byte if signed[side] => i128::from(byte as i8),
            byte => i128::from(byte),
        };
        let dot: i128 = (0..4).map(|lane| byte(0, lane) * byte(1, lane)).sum();
        let want = t.saturate(dot + if accumulates { t.integer(operands[2]) } else { 0 });
        (t.integer(got) != want).then(|| format!("{operands:x?} gave {}, not {want}", t.integer(got)))
    });
}

fn float_atomics(cl: &Cl, t: Scalar) {
    tests::require!(cl.has(&format!("__opencl_c_ext_fp{}_global_atomic_add", t.bits)), "the device lacks them");
    let source = "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
        #pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
        #define HOW memory_order_relaxed, memory_scope_work_group
        #define UPDATE(cells) \\
            atomic_fetch_sub_explicit(cells + 1, x, HOW), atomic_fetch_min_explicit(cells + 2, x, HOW), \\
            atomic_fetch_max_explicit(cells + 3, x, HOW), atomic_fetch_add_explicit(cells, (T)1, HOW)
        kernel void k(global A *cells, global T *tickets) {
            local A shared[4];
            uint id = get_local_id(0);
            T x = id - 20.5f;
            if (id < 4) atomic_init(shared + id, (T)0);
            barrier(CLK_LOCAL_MEM_FENCE);
            tickets[(int)(UPDATE(cells))] = 1;
            tickets[64 + (int)(UPDATE(shared))] = 1;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (id < 4) atomic_store_explicit(cells + 4 + id, atomic_load_explicit(shared + id, HOW), HOW);
        }";
    let bytes = t.bits as usize / 8;
    let (cells, tickets) = (cl.zeros::<u8>(8 * bytes), cl.zeros::<u8>(128 * bytes));
    let program = cl.build(source, &format!("{OPTIONS} -DT={0} -DA=atomic_{0}", t.name));
    cl.run(program.kernel("k").set(&[&cells, &tickets]), &[64], &[64]);
    let read = |buffer| match bytes {
        4 => cl.read::<f32>(buffer).into_iter().map(f64::from).collect(),
        _ => cl.read::<f64>(buffer),
    };
    assert_eq!(read(&cells), [64.0, -704.0, -20.5, 42.5].repeat(2));
    assert_eq!(read(&tickets), [1.0; 128], "each addition returns its own old value");
}

for_types!(float_atomics: atomic_float FLOAT, atomic_double DOUBLE);

#[test]
fn clocks_advance() {
    let cl = tests::open();
    tests::require!(cl.has("cl_khr_kernel_clock"), "the device has no clock");
    let source = "#define JOIN(a, b) a##b
        #define READ(prefix, scope) JOIN(prefix, scope)()
        kernel void k(global ulong *times, volatile global uint *work) {
            times[0] = READ(clock_read_, SCOPE);
            for (int i = 0; i < 20000; i++) *work = *work * 3 + 1;
            times[1] = as_ulong(READ(clock_read_hilo_, SCOPE));
        }";
    let scopes = ["device", "work_group", "sub_group"].into_iter();
    let scopes: Vec<_> = scopes.filter(|scope| cl.has(&format!("__opencl_c_kernel_clock_scope_{scope}"))).collect();
    assert!(!scopes.is_empty());
    for scope in scopes {
        let (times, work) = (cl.zeros::<u64>(2), cl.zeros::<u32>(1));
        cl.run(cl.build(source, &format!("{OPTIONS} -DSCOPE={scope}")).kernel("k").set(&[&times, &work]), &[1], &[]);
        let times = cl.read::<u64>(&times);
        assert!((1..1 << 40).contains(&times[1].wrapping_sub(times[0])), "{scope}: {times:?}");
    }
}

#[test]
fn hints_change_no_value() {
    let expressions = [(UINT, "__builtin_assume(x < 9), __builtin_expect(x == 1, 1) ? 10 : x".to_owned())];
    assert_eq!(evaluate(&tests::open(), UINT, "", &expressions, &[[1], [2]]), [[10, 2]]);
}

/// The suffix, the element type and its size for each form of Intel's blocks.
const BLOCKS: [(&str, &str, usize); 3] = [("_uc", "uchar", 1), ("_us", "ushort", 2), ("", "uint", 4)];
const ROW_BYTES: usize = 640;

/// Runs one sub-group that reads two rows as a block, and writes them back swapped. Gives the bytes of a row that it
/// spans.
fn swap_rows(cl: &Cl, (suffix, element, size): (&str, &str, usize), place: &str, from: &Mem, to: &Mem) -> usize {
    let (parameters, at) = match place {
        "buffer" => (format!("global {element} *from, global {element} *to"), ""),
        _ => ("read_only image2d_t from, write_only image2d_t to".to_owned(), ", (int2)(4, 0)"),
    };
    let source = format!(
        "kernel void k({parameters}, global uint *size) {{
            *size = get_max_sub_group_size();
            if (get_sub_group_id() == 0)
                intel_sub_group_block_write{suffix}2(to{at}, intel_sub_group_block_read{suffix}2(from{at}).yx);
        }}"
    );
    let lanes = cl.zeros::<u32>(1);
    cl.run(cl.kernel(&source, "k").set(&[from, to, &lanes]), &[128], &[128]);
    cl.read::<u32>(&lanes)[0] as usize * size
}

/// No byte is -128 or makes a half NaN, which the conversions of an image would not keep.
fn pattern() -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(4);
    (0..2 * ROW_BYTES).map(|_| rng.u8(4..0x7c) | rng.u8(..2) << 7).collect()
}

#[test]
fn buffer_blocks() {
    let (cl, bytes) = (tests::open(), pattern());
    tests::require!(cl.has("cl_intel_subgroups_char"), "the device lacks sub-groups");
    for block in BLOCKS {
        let to = cl.zeros::<u8>(bytes.len());
        let row = swap_rows(&cl, block, "buffer", &cl.buffer(&bytes), &to);
        assert_eq!(cl.read::<u8>(&to), [&bytes[row..2 * row], &bytes[..row], &vec![0; bytes.len() - 2 * row]].concat());
    }
}

#[test]
fn image_blocks() {
    let (cl, bytes) = (tests::open(), pattern());
    tests::require!(cl.has("cl_intel_subgroups_char"), "the device lacks sub-groups");
    let formats =
        [(CL_R, CL_UNORM_INT8, 1), (CL_R, CL_HALF_FLOAT, 2), (CL_BGRA, CL_UNORM_INT8, 4), (CL_RG, CL_SIGNED_INT16, 4)];
    for ((order, channel_type, texel), block) in formats.into_iter().flat_map(|format| BLOCKS.map(|b| (format, b))) {
        let format = cl_image_format { image_channel_order: order, image_channel_data_type: channel_type };
        let (width, flags) = (ROW_BYTES / texel, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR);
        let mut got = vec![0u8; bytes.len()];
        // SAFETY: each image is exactly as large as the memory that it is copied from, and its reference is ours.
        let [from, to] = [&bytes, &got].map(|data| unsafe {
            let data = data.as_ptr().cast_mut().cast();
            Mem::from_raw(create!(clCreateImage2D(cl.context, flags, &format, width, 2, 0, data)).expect("an image"))
        });
        let row = swap_rows(&cl, block, "image", &from, &to);
        let (origin, region, out) = ([0; 3].as_ptr(), [width, 2, 1], got.as_mut_ptr().cast());
        // SAFETY: the call blocks, and `got` holds the whole image.
        unsafe {
            tests::ok!(clEnqueueReadImage(
                cl.queue(),
                to.raw(),
                CL_TRUE,
                origin,
                region.as_ptr(),
                0,
                0,
                out,
                0,
                null_mut(),
                null_mut()
            ));
        }
        let mut want = vec![0; bytes.len()];
        want[4..][..row].copy_from_slice(&bytes[ROW_BYTES + 4..][..row]);
        want[ROW_BYTES + 4..][..row].copy_from_slice(&bytes[4..][..row]);
        assert_eq!(got, want, "order {order:#x}, type {channel_type:#x}, {block:?}");
    }
}
