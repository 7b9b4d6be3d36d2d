//! What a policy may use.

use std::time::Duration;

use tagwright_facts::spelling::did_you_mean;

use crate::rules;

/// What one call of a policy may use. Breaking a limit fails that image alone. Start from
/// [`Limits::default`] and assign fields.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Fuel, about one for each instruction. Default: a billion.
    pub fuel: u64,
    /// More fuel for each byte that the call is given or reads. Default: 10,000.
    pub fuel_per_byte: u64,
    /// Wall time. Default: 10 seconds.
    pub time: Duration,
    /// Bytes of memory and tables. Default: 256 MiB.
    pub memory: usize,
    /// Bytes of the result, or of the arguments to one import. Default: 64 MiB.
    pub output: usize,
    /// Bytes that the imports hand it in all. Default: 256 MiB.
    pub reads: usize,
    /// Bytes of YAML above which `read-excerpts` leaves a map or list out. It changes no plan. Default: 2 KiB.
    pub excerpt: usize,
    /// Files, or tags, that it may have fetched in one round. Default: 50,000.
    pub needs: usize,
    /// How often a step is started again for answers that were missing. Default: 64.
    pub rounds: u32,
    /// Bytes of the component itself. Default: 64 MiB.
    pub size: usize,
    /// Time to compile a tenant's component. Default: 2 minutes.
    pub compile_time: Duration,
    /// Bytes of memory to compile a tenant's component. Default: 2 GiB.
    pub compile_memory: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            fuel: 1_000_000_000,
            fuel_per_byte: 10_000,
            time: Duration::from_secs(10),
            memory: 256 << 20,
            output: 64 << 20,
            reads: 256 << 20,
            excerpt: 2 << 10,
            needs: 50_000,
            rounds: 64,
            size: 64 << 20,
            compile_time: Duration::from_secs(120),
            compile_memory: 2 << 30,
        }
    }
}

impl Limits {
    /// What [`set`](Self::set) takes.
    pub(crate) const KEYS: [&str; 10] = [
        "fuel",
        "fuelPerByte",
        "time",
        "memory",
        "output",
        "reads",
        "needs",
        "size",
        "compileTime",
        "compileMemory",
    ];

    /// Sets a limit as a grants file writes it, such as `memory` to `64Mi`. Err: what to write instead.
    pub fn set(&mut self, key: &str, text: &str) -> Result<(), String> {
        let time = || rules::duration(text).map(|time| time.unsigned_abs());
        let size = || quantity(text).map(|size| size.try_into().unwrap_or(usize::MAX));
        match key {
            "fuel" => self.fuel = quantity(text)?,
            "fuelPerByte" => self.fuel_per_byte = quantity(text)?,
            "time" => self.time = time()?,
            "memory" => self.memory = size()?,
            "output" => self.output = size()?,
            "reads" => self.reads = size()?,
            "needs" => self.needs = size()?,
            "size" => self.size = size()?,
            "compileTime" => self.compile_time = time()?,
            "compileMemory" => self.compile_memory = size()?,
            _ => {
                return Err(did_you_mean(
                    key,
                    Self::KEYS.into_iter(),
                    "use a key that `tagwright explain --limit` lists",
                ));
            }
        }
        Ok(())
    }

    pub(super) fn fuel_for(&self, bytes: usize) -> u64 {
        self.fuel.saturating_add(self.fuel_per_byte.saturating_mul(bytes as u64))
    }
}

/// A whole number with one of Kubernetes' suffixes.
fn quantity(text: &str) -> Result<u64, String> {
    let scales = [
        ("Ki", 1 << 10),
        ("Mi", 1 << 20),
        ("Gi", 1 << 30),
        ("k", 1_000),
        ("M", 1_000_000),
        ("G", 1_000_000_000),
        ("", 1),
    ];
    let scaled = |(suffix, scale)| text.strip_suffix(suffix)?.parse::<u64>().ok()?.checked_mul(scale);
    scales
        .into_iter()
        .find_map(scaled)
        .ok_or_else(|| "write a whole number, such as `500M` or `64Mi`".to_owned())
}
