// Shows the texture upside down, on one triangle that covers the target.

@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(1) var nearest: sampler;

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(f32(index & 1) * 4 - 1, f32(index >> 1) * 4 - 1, 0, 1);
}

@fragment
fn fragment(@builtin(position) position: vec4f) -> @location(0) vec4f {
    let place = position.xy / vec2f(textureDimensions(picture));
    return textureSample(picture, nearest, vec2f(place.x, 1 - place.y));
}
