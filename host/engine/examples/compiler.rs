//! The program that compiles tenants' components. An embedder usually makes this a hidden subcommand
//! of its own binary, and names that in `Builder::compiler`.

fn main() -> std::process::ExitCode {
    tagwright::compile_for_parent()
}
