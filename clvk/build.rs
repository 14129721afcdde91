//! Link options that an installable client driver needs.

fn main() {
    // The ICD loader exports the same cl* names. Without this, the dispatch table would lead back into the loader.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-Bsymbolic");
    // The driver's threads and exit handler outlive a `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
