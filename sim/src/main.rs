//! The `railcast` command.

mod cli;

/// It puts the modules' small RAMs on huge pages, which makes a thousand nodes a fifth faster.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
