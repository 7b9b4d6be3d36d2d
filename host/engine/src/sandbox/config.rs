//! How policies are compiled. The build script shares this file, as compiled code loads only under the same settings.

use wasmtime::Config;

pub(super) fn for_compiling() -> Config {
    let mut config = Config::new();
    config
        .consume_fuel(true)
        .epoch_interruption(true)
        // The same policy must give the same answer on every machine.
        .cranelift_nan_canonicalization(true)
        .relaxed_simd_deterministic(true)
        // Traps are reported without a backtrace, so nothing needs these tables.
        .generate_address_map(false);
    config
}
