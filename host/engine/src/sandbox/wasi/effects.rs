//! The WASI functions that do something: output, clocks and randomness, all within the call.

use tagwright_syntax::Code;
use wasmtime::Result;
use wasmtime::component::Val;

use crate::problem::Halt;
use crate::sandbox::bindings::host::Host;
use crate::sandbox::call::Call;

/// What one write may hold, and where a line without an end is broken.
const WRITE_BYTES: usize = 4096;
/// How far the monotonic clock moves with each reading, so that a wait for it ends.
const TICK_NANOSECONDS: u64 = 1_000_000;

/// The same at the start of every call.
#[derive(Default)]
pub(in crate::sandbox) struct State {
    unfinished_line: Vec<u8>,
    nanoseconds: u64,
    random: u64,
}

#[derive(Clone, Copy)]
pub(super) enum Effect {
    None,
    Permit,
    Write,
    Succeed,
    Ready,
    Poll,
    WallClock,
    MonotonicClock,
    SleepFor,
    SleepUntil,
    RandomNumber,
    RandomBytes,
    Exit,
}

impl Effect {
    pub(super) fn of(interface: &str, function: &str) -> Self {
        // The only output streams that work are standard output and error.
        match (interface, function.strip_prefix("[method]output-stream.").unwrap_or(function)) {
            ("streams", "check-write") => Self::Permit,
            ("streams", "write" | "blocking-write-and-flush") => Self::Write,
            ("streams", "flush" | "blocking-flush") => Self::Succeed,
            ("poll", "[method]pollable.ready") => Self::Ready,
            ("poll", "poll") => Self::Poll,
            ("wall-clock", "now") => Self::WallClock,
            ("monotonic-clock", "now") => Self::MonotonicClock,
            ("monotonic-clock", "subscribe-duration") => Self::SleepFor,
            ("monotonic-clock", "subscribe-instant") => Self::SleepUntil,
            (_, "get-random-u64" | "get-insecure-random-u64") => Self::RandomNumber,
            (_, "get-random-bytes" | "get-insecure-random-bytes") => Self::RandomBytes,
            ("exit", _) => Self::Exit,
            _ => Self::None,
        }
    }

    /// None: the answer is the inert one.
    pub(super) fn apply(self, call: &mut Call, arguments: &[Val]) -> Result<Option<Val>> {
        let number = if let Some(Val::U64(number)) = arguments.last() { *number } else { 0 };
        let list = if let Some(Val::List(items)) = arguments.last() { items.as_slice() } else { &[] };
        let state = &mut call.wasi;
        Ok(match self {
            Self::None => None,
            Self::Permit => Some(Val::Result(Ok(Some(Box::new(Val::U64(WRITE_BYTES as u64)))))),
            Self::Write => {
                call.print(list)?;
                Some(Val::Result(Ok(None)))
            }
            Self::Succeed => Some(Val::Result(Ok(None))),
            Self::Ready => Some(Val::Bool(true)),
            Self::Poll => Some(Val::List((0..).take(list.len()).map(Val::U32).collect())),
            Self::WallClock => {
                // While a policy describes itself there is no run, but its runtime may still ask.
                let now = u64::try_from(call.now().unwrap_or_default()).unwrap_or_default();
                Some(Val::Record(vec![
                    ("seconds".to_owned(), Val::U64(now / 1000)),
                    ("nanoseconds".to_owned(), Val::U32((now % 1000) as u32 * 1_000_000)),
                ]))
            }
            Self::MonotonicClock => Some(Val::U64(state.advance(TICK_NANOSECONDS))),
            Self::SleepFor => {
                state.advance(number);
                None
            }
            Self::SleepUntil => {
                state.advance(number.saturating_sub(state.nanoseconds));
                None
            }
            Self::RandomNumber => Some(Val::U64(state.random())),
            Self::RandomBytes => {
                let bytes = usize::try_from(number).unwrap_or(usize::MAX);
                call.charge(bytes.saturating_mul(size_of::<Val>()))?;
                Some(Val::List((0..bytes).map(|_| Val::U8(call.wasi.random() as u8)).collect()))
            }
            Self::Exit => return Err(Halt::from(call.fault(Code::PolicyTrap, "exited")).into()),
        })
    }
}

impl State {
    fn advance(&mut self, nanoseconds: u64) -> u64 {
        self.nanoseconds = self.nanoseconds.saturating_add(nanoseconds);
        self.nanoseconds
    }

    /// SplitMix64. It is spelled out because no later version may change the sequence.
    fn random(&mut self) -> u64 {
        self.random = self.random.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.random ^ (self.random >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }
}

impl Call {
    fn print(&mut self, bytes: &[Val]) -> Result<()> {
        self.charge(bytes.len())?;
        for byte in bytes {
            match byte {
                Val::U8(b'\n') => self.end_line(),
                Val::U8(byte) => self.wasi.unfinished_line.push(*byte),
                _ => {}
            }
            if self.wasi.unfinished_line.len() >= WRITE_BYTES {
                self.end_line();
            }
        }
        Ok(())
    }

    /// Moves what was printed since the last line to the log.
    pub(in crate::sandbox) fn end_line(&mut self) {
        let line = std::mem::take(&mut self.wasi.unfinished_line);
        if !line.is_empty() {
            // Logging cannot fail.
            _ = self.log(String::from_utf8_lossy(&line).into_owned());
        }
    }
}
