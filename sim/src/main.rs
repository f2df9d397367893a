//! The `railcast` command.

mod cli;

/// It backs the nodes' buffers with huge pages, which saves most page faults and TLB misses.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
