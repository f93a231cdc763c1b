//! The `convene` binary.

fn main() -> std::process::ExitCode {
    convene::main()
}
