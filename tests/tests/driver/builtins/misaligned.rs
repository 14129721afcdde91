//! Loads and stores through pointers that byte arithmetic has misaligned, in private and local memory.

const ITEMS: usize = 4;
/// Each work-item's share of the array. It is odd, so that in local memory neighbours share words.
const SHARE: usize = 19;

/// The ways of making `p`, a pointer to `T` at byte `at` of `bytes`.
const ROUTES: [&str; 4] = [
    "SPACE T *p = (SPACE T *)(bytes + at);",
    "SPACE T *p = (SPACE T *)((size_t)bytes + at);",
    "SPACE uchar *q = bytes; for (int i = 0; i < at; i++) q++; SPACE T *p = (SPACE T *)q;",
    "SPACE T *both[2] = {(SPACE T *)(bytes + at), (SPACE T *)(bytes + at)}, *p = both[at & 1];",
];

/// Reads at one offset, stores the complement at another, and shows the work-item's share of the array.
fn source(space: &str, element: &str, accessed: &str, route: &str) -> String {
    format!(
        "#define SPACE {space}
         typedef {element} E;
         typedef {accessed} T;
         SPACE T *place(SPACE uchar *bytes, int at) {{ {route} return p; }}
         kernel void k(global const E *before, global const int2 *offsets, global E *after, int count) {{
             SPACE E array[80 / sizeof(E)];
             int id = get_local_id(0);
             bool is_owner = {space_is_private} || id == 0;
             for (int i = 0; i < count && is_owner; i++) array[i] = before[i];
             barrier(CLK_LOCAL_MEM_FENCE);
             SPACE uchar *bytes = (SPACE uchar *)array + id * {SHARE};
             *place(bytes, offsets[id].y) = ~*place(bytes, offsets[id].x);
             barrier(CLK_LOCAL_MEM_FENCE);
             for (int i = 0; i < count; i++) after[id * count + i] = array[i];
         }}",
        space_is_private = space == "private",
    )
}

#[test]
fn words_land_on_the_bytes_that_their_pointers_name() {
    let (cl, mut random) = (tests::open(), fastrand::Rng::with_seed(9));
    let elements = [("ushort", 2), ("float", 4), ("ulong", 8)];
    let accesses = [("ushort", 2), ("uint", 4), ("ulong", 8), ("uint2", 8)];
    for space in ["private", "local"] {
        for (index, (element, accessed)) in elements.iter().flat_map(|e| accesses.map(|a| (e, a))).enumerate() {
            let source = source(space, element.0, accessed.0, ROUTES[(index + index / 4) % ROUTES.len()]);
            let (kernel, after) = (cl.kernel(&source, "k"), cl.zeros::<u8>(80 * ITEMS));
            for _ in 0..12 {
                // No byte makes a NaN or a denormal, which a copy of floats could change.
                let before: Vec<u8> = (0..80).map(|_| random.u8(2..126)).collect();
                let offsets = [(); ITEMS].map(|()| [(); 2].map(|()| random.u32(..=(SHARE - accessed.1) as u32)));
                let (input, places) = (cl.buffer(&before), cl.buffer(&offsets));
                cl.run(kernel.set(&[&input, &places, &after, &(80 / element.1)]), &[ITEMS], &[ITEMS]);
                for (id, found) in cl.read::<u8>(&after).chunks(80).enumerate() {
                    let mut expected = before.clone();
                    for writer in (0..ITEMS).filter(|&writer| space == "local" || writer == id) {
                        let [from, to] = offsets[writer].map(|offset| writer * SHARE + offset as usize);
                        (0..accessed.1).for_each(|byte| expected[to + byte] = !before[from + byte]);
                    }
                    assert_eq!(found, expected, "offsets {offsets:?} in\n{source}");
                }
            }
        }
    }
}
