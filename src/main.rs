//! The `keyroll` command.

fn main() -> std::process::ExitCode {
    keyroll::run_command_line(keyroll::exit::Exits::default())
}
