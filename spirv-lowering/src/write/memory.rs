//! Writes loads, stores, atomic operations and barriers, mapping OpenCL's memory model onto Vulkan's.
//!
//! With the Vulkan memory model, accesses to memory that the kernel orders are non-private, and each release and
//! acquire makes them available and visible. Without it, such memory is decorated `Coherent`.

use cranelift_entity::SecondaryMap;
use spirv::{Capability, Decoration, MemoryAccess, MemorySemantics as Semantics, Op as Spv, Scope, StorageClass};

use super::Writer;
use super::module::Id;
use crate::error::{Error, Result};
use crate::ir::*;
use crate::{ArgFacts, MemoryUse, SharedPointers};

const ACQUIRING: Semantics =
    Semantics::ACQUIRE.union(Semantics::ACQUIRE_RELEASE).union(Semantics::SEQUENTIALLY_CONSISTENT);
const RELEASING: Semantics =
    Semantics::RELEASE.union(Semantics::ACQUIRE_RELEASE).union(Semantics::SEQUENTIALLY_CONSISTENT);
const BUFFERS_AND_LOCAL: Semantics = Semantics::UNIFORM_MEMORY.union(Semantics::WORKGROUP_MEMORY);

/// What an instruction orders, in Vulkan's terms. Semantics that are only known at run time order everything.
struct Ordering {
    acquires: bool,
    releases: bool,
    memory: Semantics,
}

impl Ordering {
    fn of(func: &Function, inst: &Inst) -> Option<Self> {
        let operand = match inst.op {
            Op::Atomic(..) | Op::Barrier => inst.args[2],
            Op::Fence => inst.args[1],
            _ => return None,
        };
        let given = func.constant(operand).map_or(Semantics::all(), |bits| Semantics::from_bits_retain(bits as u32));
        let mut memory = given & (Semantics::WORKGROUP_MEMORY | Semantics::IMAGE_MEMORY);
        memory.set(Semantics::UNIFORM_MEMORY, given.contains(Semantics::CROSS_WORKGROUP_MEMORY));
        let (mut acquires, mut releases) = (given.intersects(ACQUIRING), given.intersects(RELEASING));
        match inst.op {
            Op::Atomic(atomic, _) => {
                memory = BUFFERS_AND_LOCAL;
                acquires &= atomic != Atomic::Store;
                releases &= atomic != Atomic::Load;
            }
            // OpenCL 1's `read_mem_fence` and `write_mem_fence` are used as if they were full fences.
            _ if acquires || releases || inst.op == Op::Barrier => (acquires, releases) = (true, true),
            _ => {}
        }
        ((acquires || releases) && !memory.is_empty()).then_some(Ordering { acquires, releases, memory })
    }
}

pub fn ordered_memory(func: &Function) -> Semantics {
    let orderings = func.values.values().filter_map(|inst| Ordering::of(func, inst));
    orderings.fold(Semantics::empty(), |all, ordering| all | ordering.memory)
}

/// For each region, the lanes of its widest access. It is an array of vectors that have so many.
pub fn array_lanes(func: &Function) -> SecondaryMap<Region, u8> {
    let mut widest = SecondaryMap::with_default(1);
    for access in func.values.values().filter_map(|inst| inst.op.access()) {
        if let Space::Region(region) = access.space {
            widest[region] = access.lanes.max(widest[region]);
        }
    }
    widest
}

impl Writer<'_> {
    pub fn memory(&mut self, inst: &Inst) -> Result<Id> {
        let Some(access) = inst.op.access() else {
            self.barrier(inst);
            return Ok(0);
        };
        let ty = if inst.ty == Ty::Void { self.func.ty(inst.args[inst.args.len() - 1]) } else { inst.ty };
        // A narrow type that is only stored does not count as used.
        let stored_type = match access.stored_as {
            Some(narrow) => self.m.declare_type(Spv::TypeInt, &[narrow.bits() as u32, 0]),
            None if matches!(inst.op, Op::Atomic(Atomic::FloatAdd, _)) => self.m.scalar(Ty::F32),
            None => self.m.vector(ty, access.lanes.into()),
        };
        let (pointer, class) = self.typed_pointer(access, access.stored_as.unwrap_or(ty), stored_type, inst.args[0])?;
        Ok(match inst.op {
            Op::Atomic(atomic, _) => self.atomic(atomic, inst, ty, pointer, class)?,
            Op::Load(_) => {
                let operands = self.memory_operands(access, class, MemoryAccess::MAKE_POINTER_VISIBLE);
                let loaded = self.m.value(Spv::Load, stored_type, &[&[pointer], &operands[..]].concat());
                if access.stored_as.is_some() { self.m.scalar_value(Spv::UConvert, ty, &[loaded]) } else { loaded }
            }
            _ => {
                let operands = self.memory_operands(access, class, MemoryAccess::MAKE_POINTER_AVAILABLE);
                let lanes = self.ids_of(&inst.args[1..]);
                let value = if access.stored_as.is_some() {
                    self.m.value(Spv::UConvert, stored_type, &lanes)
                } else {
                    self.m.gather(ty, &lanes)
                };
                self.m.statement(Spv::Store, &[&[pointer, value], &operands[..]].concat());
                0
            }
        })
    }

    pub(super) fn array_variable(&mut self, region: Region, ty: Ty) -> (Id, StorageClass) {
        let (array, lanes) = (self.func.regions[region], self.array_lanes[region]);
        let class = if array.is_local { StorageClass::Workgroup } else { StorageClass::Function };
        let variable = *self.array_variables[region].get_or_insert_with(|| {
            let element = self.m.vector(ty, lanes.into());
            let array_type = self.m.array(element, array.length as u32 / u32::from(lanes));
            self.m.variable(class, array_type)
        });
        (variable, class)
    }

    fn array_pointer(&mut self, region: Region, ty: Ty, lanes: u8, index: Value) -> (Id, StorageClass) {
        let ((variable, class), pointee) = (self.array_variable(region, ty), self.m.vector(ty, lanes.into()));
        // Drivers may reject a constant index that is out of bounds, although the access may never run.
        let is_inside = |&index: &u64| index * u64::from(lanes) < self.func.regions[region].length;
        let constant = self.func.constant(index).map(|index| Some(index).filter(is_inside).unwrap_or(0) as u32);
        let per_vector = u32::from(self.array_lanes[region] / lanes);
        let chain = match (constant, per_vector) {
            (Some(index), 1) => vec![variable, self.m.word(index)],
            (Some(index), _) => vec![variable, self.m.word(index / per_vector), self.m.word(index % per_vector)],
            (None, 1) => vec![variable, self.id(index)],
            (None, _) => {
                let [index, shift, mask] =
                    [self.id(index), self.m.word(per_vector.ilog2()), self.m.word(per_vector - 1)];
                let vector = self.m.scalar_value(Spv::ShiftRightLogical, Ty::I32, &[index, shift]);
                vec![variable, vector, self.m.scalar_value(Spv::BitwiseAnd, Ty::I32, &[index, mask])]
            }
        };
        let pointer_type = self.m.pointer(class, pointee);
        (self.m.value(Spv::AccessChain, pointer_type, &chain), class)
    }

    fn typed_pointer(&mut self, access: Access, ty: Ty, pointee: Id, address: Value) -> Result<(Id, StorageClass)> {
        let (class, chain) = match access.space {
            Space::Region(region) => return Ok(self.array_pointer(region, ty, access.lanes, address)),
            _ if self.launch.target.features.buffer_descriptors => {
                let source = access.buffer.ok_or_else(|| Error::Invalid("an access to an unknown buffer".into()))?;
                let (bytes, decoration) = (ty.bytes() as u32 * u32::from(access.lanes), self.storage(access, ty)?);
                let chain = vec![
                    self.buffer_view(source, pointee, bytes, decoration),
                    self.m.word(0),
                    self.element_index(address, bytes),
                ];
                (StorageClass::StorageBuffer, chain)
            }
            _ => {
                (StorageClass::PhysicalStorageBuffer, vec![self.buffer(access, ty, pointee, address)?, self.m.word(0)])
            }
        };
        let pointer_type = self.m.pointer(class, pointee);
        Ok((self.m.value(Spv::AccessChain, pointer_type, &chain), class))
    }

    /// Declares what a global access needs, and returns the decoration for its block's member.
    fn storage(&mut self, access: Access, ty: Ty) -> Result<Option<Decoration>> {
        let target = self.launch.target;
        match ty.bytes() {
            1 => self.need(
                target.features.storage8,
                Capability::StorageBuffer8BitAccess,
                Some("SPV_KHR_8bit_storage"),
                "8-bit storage",
            )?,
            2 => self.need(target.features.storage16, Capability::StorageBuffer16BitAccess, None, "16-bit storage")?,
            _ => {}
        }
        let is_shared = access.volatile || self.ordered.contains(Semantics::UNIFORM_MEMORY);
        Ok(match access.invariant {
            true => Some(Decoration::NonWritable),
            false => (is_shared && !target.features.vulkan_memory_model).then_some(Decoration::Coherent),
        })
    }

    /// A pointer to a block whose only member is a `pointee` at `address`.
    fn buffer(&mut self, access: Access, ty: Ty, pointee: Id, address: Value) -> Result<Id> {
        let (target, decoration) = (self.launch.target, self.storage(access, ty)?);
        let pointer_type = *self.buffer_types.entry((pointee, decoration)).or_insert_with(|| {
            let block = self.m.block(pointee, decoration.as_slice());
            self.m.address_of(block)
        });
        let address = self.device_address(address);
        Ok(self.m.value(
            if target.features.int64 { Spv::ConvertUToPtr } else { Spv::Bitcast },
            pointer_type,
            &[address],
        ))
    }

    /// The address itself, unless it may be a pointer to shared virtual memory that the device knows by another.
    fn device_address(&mut self, pointer: Value) -> Id {
        let (features, mut address) = (&self.launch.target.features, self.id(pointer));
        let is_shared = |facts: &ArgFacts| matches!(facts, ArgFacts::Buffer { exclusive: false, .. });
        if self.shader.other_use == MemoryUse::default() && !self.launch.variant.args.iter().any(is_shared) {
            return address;
        }
        let SharedPointers { host_bits, device_bits } = features.shared_pointers;
        for (op, bits, mask) in [(Spv::BitwiseAnd, host_bits, !host_bits), (Spv::BitwiseOr, device_bits, device_bits)] {
            if bits == 0 {
                continue;
            }
            let (ty, mask) = if features.int64 {
                (self.m.scalar(Ty::I64), self.m.constant(Ty::I64, mask))
            } else {
                let words = [self.m.word(mask as u32), self.m.word((mask >> 32) as u32)];
                (self.m.vector(Ty::I32, 2), self.m.gather(Ty::I32, &words))
            };
            address = self.m.value(op, ty, &[address, mask]);
        }
        address
    }

    fn memory_operands(&mut self, access: Access, class: StorageClass, publish: MemoryAccess) -> Vec<u32> {
        let (mut mask, mut operands) = (MemoryAccess::NONE, vec![0]);
        let (memory, scope) = match class {
            StorageClass::Function => return Vec::new(),
            StorageClass::Workgroup => (Semantics::WORKGROUP_MEMORY, Scope::Workgroup),
            _ => {
                mask |= MemoryAccess::ALIGNED;
                operands.push(access.align.into());
                (Semantics::UNIFORM_MEMORY, Scope::Device)
            }
        };
        mask.set(MemoryAccess::VOLATILE, access.volatile);
        if self.launch.target.features.vulkan_memory_model {
            if access.volatile {
                mask |= MemoryAccess::NON_PRIVATE_POINTER | publish;
                operands.push(self.m.word(scope as u32));
            } else if self.ordered.contains(memory) && !access.invariant {
                mask |= MemoryAccess::NON_PRIVATE_POINTER;
            }
        }
        operands[0] = mask.bits();
        operands
    }

    fn semantics(&mut self, ordering: Option<Ordering>) -> Id {
        let Some(Ordering { acquires, releases, mut memory }) = ordering else { return self.m.word(0) };
        if self.launch.target.features.vulkan_memory_model {
            memory.set(Semantics::MAKE_VISIBLE, acquires);
            memory.set(Semantics::MAKE_AVAILABLE, releases);
        }
        let order = match (acquires, releases) {
            (true, true) => Semantics::ACQUIRE_RELEASE,
            (true, false) => Semantics::ACQUIRE,
            (false, _) => Semantics::RELEASE,
        };
        self.m.word((memory | order).bits())
    }

    fn barrier(&mut self, inst: &Inst) {
        let ordering = Ordering::of(self.func, inst);
        let is = |operand: usize, scope: Scope| self.func.constant(inst.args[operand]) == Some(scope as u64);
        let beyond_local = ordering.as_ref().is_some_and(|ordering| ordering.memory != Semantics::WORKGROUP_MEMORY);
        if inst.op == Op::Fence {
            // OpenCL 1 has no device-wide fence, and programs rely on `mem_fence` being one.
            let scope = if beyond_local && !is(0, Scope::Invocation) { Scope::Device } else { Scope::Workgroup };
            if ordering.is_some() {
                let operands = [self.m.word(scope as u32), self.semantics(ordering)];
                self.m.statement(Spv::MemoryBarrier, &operands);
            }
            return;
        }
        let execution = if is(0, Scope::Subgroup) { Scope::Subgroup } else { Scope::Workgroup };
        let stays_in_group = is(1, Scope::Workgroup) || is(1, Scope::Subgroup) || is(1, Scope::Invocation);
        let memory = if beyond_local && !stays_in_group { Scope::Device } else { Scope::Workgroup };
        // Such a driver would switch sub-groups even here. Each is the lanes of one vector, which cannot drift apart.
        if execution == Scope::Subgroup && self.launch.target.workarounds.switches_at_barriers {
            if ordering.is_some() {
                let operands = [self.m.word(memory as u32), self.semantics(ordering)];
                self.m.statement(Spv::MemoryBarrier, &operands);
            }
            return;
        }
        if execution == Scope::Subgroup {
            self.m.require(Capability::GroupNonUniform, None);
        }
        let operands = [self.m.word(execution as u32), self.m.word(memory as u32), self.semantics(ordering)];
        self.m.statement(Spv::ControlBarrier, &operands);
    }

    fn atomic(&mut self, atomic: Atomic, inst: &Inst, ty: Ty, pointer: Id, class: StorageClass) -> Result<Id> {
        if ty == Ty::I64 {
            self.need(self.launch.target.features.int64_atomics, Capability::Int64Atomics, None, "64-bit atomics")?;
        }
        // The given scope is of no use: the translator marks OpenCL 1's device-wide atomics as work-group ones.
        let scope = if class == StorageClass::Workgroup { Scope::Workgroup } else { Scope::Device };
        let ordering = Ordering::of(self.func, inst);
        let on_failure = ordering
            .as_ref()
            .filter(|ordering| ordering.acquires)
            .map(|ordering| Ordering { releases: false, ..*ordering });
        let mut operands = vec![pointer, self.m.word(scope as u32), self.semantics(ordering)];
        if atomic == Atomic::CompareExchange {
            operands.push(self.semantics(on_failure));
        }
        operands.extend(self.ids_of(&inst.args[3..]));
        let op = match atomic {
            Atomic::Store => {
                self.m.statement(Spv::AtomicStore, &operands);
                return Ok(0);
            }
            Atomic::FloatAdd => {
                self.m.require(Capability::AtomicFloat32AddEXT, Some("SPV_EXT_shader_atomic_float_add"));
                operands[3] = self.m.scalar_value(Spv::Bitcast, Ty::F32, &[operands[3]]);
                let old = self.m.scalar_value(Spv::AtomicFAddEXT, Ty::F32, &operands);
                return Ok(self.m.scalar_value(Spv::Bitcast, ty, &[old]));
            }
            Atomic::FloatMin | Atomic::FloatMax => return Err(Error::Invalid(format!("{atomic:?} was not lowered"))),
            Atomic::Load => Spv::AtomicLoad,
            Atomic::Exchange => Spv::AtomicExchange,
            Atomic::CompareExchange => Spv::AtomicCompareExchange,
            Atomic::Add => Spv::AtomicIAdd,
            Atomic::SMin => Spv::AtomicSMin,
            Atomic::SMax => Spv::AtomicSMax,
            Atomic::UMin => Spv::AtomicUMin,
            Atomic::UMax => Spv::AtomicUMax,
            Atomic::And => Spv::AtomicAnd,
            Atomic::Or => Spv::AtomicOr,
            Atomic::Xor => Spv::AtomicXor,
        };
        Ok(self.m.scalar_value(op, ty, &operands))
    }
}
