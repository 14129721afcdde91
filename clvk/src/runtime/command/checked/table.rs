//! Lays out a launch's check buffer, as [`spirv_lowering::checks`] describes it.

use std::sync::{Arc, Once};

use rustc_hash::FxHashMap;
use spirv_lowering::Shader;
use spirv_lowering::checks::{Entry, FIRST_OBJECT, Header, Plan, Record, Subject};

use super::scene::{Region, Scene};
use crate::runtime::device::DeviceRef;
use crate::runtime::memory::storage::Storage;

/// The most that a check buffer takes. Shaders reach its words by signed 32-bit indices.
const MAX_BYTES: u64 = 4 << 30;
/// The most of that which is for the work-groups' shadows.
const MAX_GROUP_BYTES: u64 = 64 << 20;

fn words_of<T>(count: usize) -> usize {
    count * size_of::<T>() / 4
}

/// Where a storage's shadow memory starts, or 0 where it has none.
#[derive(Clone, Copy, Default)]
struct Shadows {
    bitmap: u32,
    cells: u32,
}

pub struct Table<'a> {
    /// The start of the buffer, which the host writes and reads: the header, the entries, the records and the bitmaps.
    pub words: Vec<u32>,
    /// With the cells and the work-groups' shadows, which start as zeros.
    pub total_words: u64,
    pub plan: &'a Plan,
    header: Header,
    shadows: FxHashMap<*const Storage, (&'a Storage, Shadows)>,
}

impl<'a> Table<'a> {
    pub fn new(scene: &'a Scene, shader: &Shader, plan: &'a Plan, device: DeviceRef) -> Self {
        let listed = if plan.looks_up { &scene.listed[..] } else { &[] };
        let first_listed = FIRST_OBJECT + plan.objects.len() as u32;
        let records = words_of::<Header>(1) + words_of::<Entry>(first_listed as usize + listed.len());
        let header = Header { records: records as u32, first_listed, listed: listed.len() as u32, ..Header::default() };
        let words = vec![0; records + words_of::<Record>(plan.traps.len())];
        let mut table = Table { words, total_words: 0, plan, header, shadows: FxHashMap::default() };

        let named = scene.arguments.iter().zip(&shader.arg_use).filter(|(_, using)| using.reads || using.writes);
        let named = named.filter_map(|(argument, using)| Some((argument.region.as_ref()?, using.writes)));
        let reached = named.chain(listed.iter().map(|region| (region, shader.other_use.writes)));
        let storages: Vec<_> =
            reached.filter_map(|(region, writes)| Some((&**region.storage.as_ref()?, writes))).collect();
        let room = device.max_allocation().min(MAX_BYTES) / 4;
        storages.iter().for_each(|&(storage, _)| table.add_bitmap(storage, room / 2));
        table.total_words = table.words.len() as u64;
        table.add_groups(scene, room);
        storages.iter().filter(|&&(_, writes)| writes).for_each(|&(storage, _)| table.add_cells(storage, room));

        let special = [Entry::default(), Entry { size: u64::MAX, is_writable: 1, ..Entry::default() }];
        let subjects = plan.objects.iter().map(|subject| table.entry_of(subject, scene));
        let entries: Vec<Entry> =
            special.into_iter().chain(subjects).chain(listed.iter().map(|region| table.entry(region, 0))).collect();
        let start = [bytemuck::bytes_of(&table.header), bytemuck::cast_slice(&entries)].concat();
        bytemuck::cast_slice_mut(&mut table.words[..records]).copy_from_slice(&start);
        table
    }

    fn add_bitmap(&mut self, storage: &'a Storage, room: u64) {
        if self.shadows.contains_key(&std::ptr::from_ref(storage)) {
            return;
        }
        let mut shadows = Shadows::default();
        match storage.history.bitmap() {
            Some(bitmap) if (self.words.len() + bitmap.len()) as u64 <= room => {
                shadows.bitmap = self.words.len() as u32;
                self.words.extend(bitmap);
            }
            Some(_) => {
                storage.history.note_written(0..storage.size);
                warn_of_size();
            }
            None => {}
        }
        self.shadows.insert(storage, (storage, shadows));
    }

    /// The first and the last work-groups get shadows, since the edges of a range are where its groups differ.
    fn add_groups(&mut self, scene: &Scene, room: u64) {
        let (all, words) = (scene.groups, u64::from(self.plan.group_words));
        // A shadow of one word holds nothing.
        let fitting = if words > 1 { (MAX_GROUP_BYTES / 4).min(room / 4) / words } else { 0 };
        let count = all.min(fitting);
        (self.header.groups, self.header.group_words) = (self.total_words as u32, self.plan.group_words);
        (self.header.leading_groups, self.header.skipped_groups) = (count / 2, all - count);
        self.total_words += count * words;
    }

    fn add_cells(&mut self, storage: &'a Storage, room: u64) {
        let (Some(granule), Some((_, shadows))) =
            (self.plan.granule, self.shadows.get_mut(&std::ptr::from_ref(storage)))
        else {
            return;
        };
        let words = 2 * storage.size.div_ceil(granule.into());
        if shadows.cells == 0 && self.total_words + words <= room {
            shadows.cells = self.total_words as u32;
            self.total_words += words;
        } else if shadows.cells == 0 {
            warn_of_size();
        }
    }

    fn entry_of(&self, subject: &Subject, scene: &Scene) -> Entry {
        match *subject {
            Subject::BufferArg(arg) => {
                let argument = &scene.arguments[arg as usize];
                let nothing = Entry { bias: argument.address, ..Entry::default() };
                argument.region.as_ref().map_or(nothing, |region| self.entry(region, argument.address))
            }
            Subject::LocalArg { size, cells, .. } | Subject::Local { size, cells, .. } => {
                Entry { size, cells, is_writable: 1, is_local: 1, ..Entry::default() }
            }
            Subject::Private { size } => Entry { size, is_writable: 1, ..Entry::default() },
            Subject::Data { size, is_constant, .. } => {
                Entry { size, is_writable: (!is_constant).into(), ..Entry::default() }
            }
        }
    }

    /// For offsets that count from `origin`.
    fn entry(&self, region: &Region, origin: u64) -> Entry {
        let found = region.storage.as_ref().and_then(|storage| self.shadows.get(&Arc::as_ptr(storage)));
        // Only a buffer over SVM can start anywhere, and SVM has no bitmap.
        let shadows =
            found.map(|&(_, shadows)| shadows).filter(|_| region.offset.is_multiple_of(32)).unwrap_or_default();
        let moved = |start: u32, words: u64| if start == 0 { 0 } else { start + words as u32 };
        Entry {
            bias: origin.wrapping_sub(region.address),
            size: if region.is_released { 0 } else { region.size },
            bitmap: moved(shadows.bitmap, region.offset / 32),
            cells: moved(shadows.cells, 2 * region.offset / u64::from(self.plan.granule.unwrap_or(1))),
            is_writable: region.is_writable.into(),
            is_local: 0,
        }
    }

    /// Gives each storage what the kernel has written to it.
    pub fn store_bitmaps(&self) {
        for (storage, shadows) in self.shadows.values().filter(|(_, shadows)| shadows.bitmap != 0) {
            storage.history.merge(&self.words[shadows.bitmap as usize..]);
        }
    }

    pub fn records(&self) -> impl Iterator<Item = Record> {
        let words = self.words[self.header.records as usize..].chunks_exact(words_of::<Record>(1));
        words.map(|words| bytemuck::pod_read_unaligned(bytemuck::cast_slice(words)))
    }
}

fn warn_of_size() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        log::warn!("CLVK_CHECK: a buffer is too large for shadow memory, so only its bounds are checked")
    });
}
