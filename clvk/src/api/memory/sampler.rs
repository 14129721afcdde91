//! Entry points of samplers.

use opencl_sys::*;
use spirv_lowering::MipSampling;

use crate::api::ffi::args::{Handle, In};
use crate::api::ffi::info::Info;
use crate::api::ffi::property_list::PropertyList;
use crate::error::{Result, ensure, fail};
use crate::object::{Object, Ref};
use crate::runtime::context::Context;
use crate::runtime::memory::sampler::{ADDRESSING_MODES, Sampler};

const ALL_LEVELS: [f32; 2] = [0.0, f32::MAX];

fn state(normalized: u64, addressing: u64, filter: u64) -> Result<spirv_lowering::Sampler> {
    let Some(&(_, addressing)) = ADDRESSING_MODES.iter().find(|row| u64::from(row.0) == addressing) else {
        fail!(CL_INVALID_VALUE, "{addressing:#x} is not an addressing mode");
    };
    ensure!(normalized <= 1, CL_INVALID_VALUE, "{normalized} is not a boolean");
    let (linear, mipmaps) = (is_linear(filter)?, MipSampling::default());
    Ok(spirv_lowering::Sampler { normalized: normalized == 1, addressing, linear, mipmaps })
}

fn is_linear(filter: u64) -> Result<bool> {
    let linear = filter == u64::from(CL_FILTER_LINEAR);
    ensure!(linear || filter == u64::from(CL_FILTER_NEAREST), CL_INVALID_VALUE, "{filter:#x} is not a filter mode");
    Ok(linear)
}

fn filter_mode(linear: bool) -> Info {
    Info::of(if linear { CL_FILTER_LINEAR } else { CL_FILTER_NEAREST })
}

pub fn create(
    context: Handle<Context>,
    normalized: cl_bool,
    addressing: cl_uint,
    filter: cl_uint,
) -> Result<Ref<Sampler>> {
    let context = context.get()?;
    let state = state(normalized.into(), addressing.into(), filter.into())?;
    Ok(Object::new(Sampler { context, state, lod_bounds: ALL_LEVELS, properties: Vec::new() }))
}

pub fn create_with_properties(context: Handle<Context>, list: In<cl_sampler_properties>) -> Result<Ref<Sampler>> {
    let (context, mut list) = (context.get()?, PropertyList::new(list, CL_INVALID_VALUE));
    let (mut normalized, mut addressing, mut filter) = (1, CL_ADDRESS_CLAMP.into(), CL_FILTER_NEAREST.into());
    let (mut mixes_levels, mut lod_bounds) = (false, ALL_LEVELS);
    while let Some(name) = list.name()? {
        match name {
            CL_SAMPLER_NORMALIZED_COORDS => normalized = list.value(),
            CL_SAMPLER_ADDRESSING_MODE => addressing = list.value(),
            CL_SAMPLER_FILTER_MODE => filter = list.value(),
            CL_SAMPLER_MIP_FILTER_MODE => mixes_levels = is_linear(list.value())?,
            // The value has the float's bits.
            CL_SAMPLER_LOD_MIN => lod_bounds[0] = f32::from_bits(list.value() as u32),
            CL_SAMPLER_LOD_MAX => lod_bounds[1] = f32::from_bits(list.value() as u32),
            _ => return Err(list.unknown()),
        }
    }
    let mut state = state(normalized, addressing, filter)?;
    state.mipmaps = MipSampling::new(mixes_levels, lod_bounds[0], lod_bounds[1]);
    Ok(Object::new(Sampler { context, state, lod_bounds, properties: list.into_given() }))
}

pub fn get_info(sampler: Handle<Sampler>, name: cl_uint) -> Result<Info> {
    let sampler = sampler.get()?;
    let state = sampler.state;
    Ok(match name {
        CL_SAMPLER_REFERENCE_COUNT => Info::of(sampler.references()),
        CL_SAMPLER_CONTEXT => Info::handle(&sampler.context),
        CL_SAMPLER_NORMALIZED_COORDS => Info::flag(state.normalized),
        CL_SAMPLER_ADDRESSING_MODE => {
            Info::of(ADDRESSING_MODES.iter().find(|row| row.1 == state.addressing).map_or(0, |row| row.0))
        }
        CL_SAMPLER_FILTER_MODE => filter_mode(state.linear),
        CL_SAMPLER_MIP_FILTER_MODE => filter_mode(state.mipmaps.linear),
        CL_SAMPLER_LOD_MIN => Info::of(sampler.lod_bounds[0]),
        CL_SAMPLER_LOD_MAX => Info::of(sampler.lod_bounds[1]),
        CL_SAMPLER_PROPERTIES => Info::list(&sampler.properties),
        _ => return Err(Info::unknown(name)),
    })
}
