//! C++'s `operator new` and `operator delete`, which meshopt calls. This target has no C++ library to define them.

use std::alloc::{Layout, alloc, dealloc, handle_alloc_error};

/// `delete` is not told the size, so that is kept in front of each block. This much keeps the block aligned for any type.
const HEADER_BYTES: usize = 16;

fn layout(bytes: usize) -> Layout {
    Layout::from_size_align(bytes.saturating_add(HEADER_BYTES), HEADER_BYTES).expect("meshopt asks for a sane size")
}

#[unsafe(export_name = "_Znwm")]
extern "C" fn new(bytes: usize) -> *mut u8 {
    // SAFETY: the layout is never empty, and the header lies within it.
    unsafe {
        let header = alloc(layout(bytes));
        if header.is_null() {
            handle_alloc_error(layout(bytes));
        }
        header.cast::<usize>().write(bytes);
        header.add(HEADER_BYTES)
    }
}

#[unsafe(export_name = "_ZdlPv")]
unsafe extern "C" fn delete(block: *mut u8) {
    if !block.is_null() {
        // SAFETY: C++ deletes only what came from `new`.
        unsafe {
            let header = block.sub(HEADER_BYTES);
            dealloc(header, layout(header.cast::<usize>().read()));
        }
    }
}
