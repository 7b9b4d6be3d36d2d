//! The allocator of a policy, whose instance lives for one call.
//!
//! Most calls fit in an arena that is part of the initial memory. That spares the host two changes of
//! page protection a call, which interrupt every core. What does not fit goes to the standard allocator.
#![allow(unsafe_code, reason = "an allocator hands out raw memory")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, UnsafeCell};
use std::mem::MaybeUninit;
use std::ptr;

const ARENA_BYTES: usize = 512 << 10;
/// Blocks are powers of two from this size, which is also their alignment, to half the arena.
const SMALLEST: usize = 16;
const SIZES: usize = (ARENA_BYTES / SMALLEST).ilog2() as usize;

#[repr(C, align(16))]
struct Heap {
    arena: UnsafeCell<MaybeUninit<[u8; ARENA_BYTES]>>,
    used: Cell<usize>,
    /// The last freed block of each size, which holds the address of the one before.
    free: [Cell<*mut u8>; SIZES],
}

#[cfg(target_arch = "wasm32")]
#[global_allocator]
static HEAP: Heap = Heap::new();

// SAFETY: without the feature `atomics`, which leaves this module out, WebAssembly has one thread.
#[cfg(target_arch = "wasm32")]
unsafe impl Sync for Heap {}

impl Heap {
    const fn new() -> Self {
        let free = [const { Cell::new(ptr::null_mut()) }; SIZES];
        Self { arena: UnsafeCell::new(MaybeUninit::uninit()), used: Cell::new(0), free }
    }

    fn start(&self) -> *mut u8 {
        self.arena.get().cast()
    }

    fn holds(&self, block: *mut u8) -> bool {
        block.addr().wrapping_sub(self.start().addr()) < ARENA_BYTES
    }
}

/// The number of the smallest size of block that has room for `bytes`.
fn class(bytes: usize) -> usize {
    (usize::BITS - (bytes.saturating_sub(1) / SMALLEST).leading_zeros()) as usize
}

// SAFETY: a block of the arena is cut once, at a multiple of `SMALLEST`, and is then either with one
// owner or in the list of its size. Every other block is the standard allocator's.
unsafe impl GlobalAlloc for Heap {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let class = class(layout.size());
        if let Some(free) = self.free.get(class)
            && layout.align() <= SMALLEST
        {
            let (block, used, bytes) = (free.get(), self.used.get(), SMALLEST << class);
            if !block.is_null() {
                // SAFETY: `dealloc` wrote an address there.
                free.set(unsafe { block.cast::<*mut u8>().read() });
                return block;
            }
            if bytes <= ARENA_BYTES - used {
                self.used.set(used + bytes);
                return self.start().wrapping_add(used);
            }
        }
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match self.free.get(class(layout.size())) {
            // SAFETY: the block is unused now, and has the size and alignment for an address.
            Some(free) if self.holds(block) => unsafe { block.cast::<*mut u8>().write(free.replace(block)) },
            // SAFETY: it is not of the arena.
            _ => unsafe { System.dealloc(block, layout) },
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if !self.holds(block) {
            // SAFETY: it is not of the arena.
            return unsafe { System.realloc(block, layout, size) };
        }
        if class(size) == class(layout.size()) {
            return block;
        }
        // SAFETY: the caller promises a valid size, and both blocks have room for the smaller one.
        unsafe {
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                ptr::copy_nonoverlapping(block, moved, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_aligned_and_keep_their_bytes_in_and_beyond_the_arena() {
        // An unoptimised build copies the arena several times on the stack.
        std::thread::Builder::new().stack_size(32 * ARENA_BYTES).spawn(churn).unwrap().join().unwrap();
    }

    fn churn() {
        let (heap, mut rng) = (Heap::new(), fastrand::Rng::with_seed(1));
        let (mut live, mut homes) = (Vec::<(*mut u8, Layout, u8)>::new(), [0; 2]);
        for _ in 0..5_000 {
            let (most, mark) = (1 << rng.u32(..20), rng.u8(..));
            let size = rng.usize(1..=most);
            // SAFETY: each block is used within its layout, and not after it is given back.
            unsafe {
                let has = |block, size, mark| std::slice::from_raw_parts(block, size) == vec![mark; size];
                let (block, align) = if live.len() < rng.usize(1..80) {
                    let align = 1 << rng.u32(..6);
                    (heap.alloc(Layout::from_size_align(size, align).unwrap()), align)
                } else {
                    let (block, layout, old) = live.swap_remove(rng.usize(..live.len()));
                    assert!(has(block, layout.size(), old));
                    if rng.bool() {
                        heap.dealloc(block, layout);
                        continue;
                    }
                    let moved = heap.realloc(block, layout, size);
                    assert!(has(moved, layout.size().min(size), old));
                    (moved, layout.align())
                };
                assert_eq!(block.addr() % align, 0);
                block.write_bytes(mark, size);
                homes[usize::from(heap.holds(block))] += 1;
                live.push((block, Layout::from_size_align(size, align).unwrap(), mark));
            }
        }
        assert!(homes.iter().all(|count| *count > 500), "{homes:?}");
    }
}
