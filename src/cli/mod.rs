//! The commands.

mod args;
mod bench;
mod compare;
mod packs;
mod routes;
mod run;
mod sweep;
mod tilesets;
mod world;

pub use routes::find_route;
pub use world::{bake_file, load_recipe, open_named};

use crate::app::{self, Ending};
use crate::game::Route;
use crate::lab::{SIZE, Start};
use crate::pack::Paging;
use crate::platform::Found;
use crate::text::Lock;
use anyhow::{Context, Result, bail};
use args::{Cli, Command};
use clap::Parser;
use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;

const REQUIREMENT_FAILED: u8 = 3;

/// Runs the command line. Wrong usage exits with 2, a run that breaks a requirement with 3, and any other failure with 1 and one message.
pub fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if without_secrets(error.to_string()) == error.to_string() => error.exit(),
        Err(error) => {
            eprint!("{}", without_secrets(error.to_string()));
            return ExitCode::from(2);
        }
    };
    match dispatch(cli) {
        Ok((report, code)) => {
            // A reader that has closed the pipe has seen all that it wanted to.
            _ = (!report.is_empty()).then(|| writeln!(std::io::stdout(), "{report}"));
            code
        }
        Err(error) => {
            eprintln!("keyhole: {}", without_secrets(format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

/// People paste messages into reports of faults, and a message may repeat any argument, whichever flag that was given to.
fn without_secrets(mut message: String) -> String {
    for argument in std::env::args_os().skip(1) {
        let argument = argument.to_string_lossy();
        let value = argument.split_once('=').filter(|_| argument.starts_with("--")).map_or(&*argument, |flag| flag.1);
        message = message.replace(value, &crate::text::without_secrets(value));
    }
    message
}

fn lock_folder(folder: &std::path::Path) -> Result<Lock> {
    Lock::on_folder(folder).with_context(|| format!("cannot write to {}", folder.display()))
}

/// Turns whether a command has passed into its exit code.
fn or_exit_with(code: u8) -> impl Fn((String, bool)) -> (String, ExitCode) {
    move |(report, has_passed)| (report, if has_passed { ExitCode::SUCCESS } else { code.into() })
}

/// Returns what the command has to say, and its exit code.
fn dispatch(Cli { command, common }: Cli) -> Result<(String, ExitCode)> {
    let report = match command {
        Some(Command::Run(args)) => return run::run(&args).map(or_exit_with(REQUIREMENT_FAILED)),
        Some(Command::Compare(args)) => compare::compare(&args, Some(&args.out)),
        Some(Command::Sweep(args)) => sweep::sweep(&args),
        Some(Command::Bench(args)) => bench::bench(&args),
        Some(Command::Report { traces, out }) => compare::write_report(&traces, &out, &[]),
        Some(Command::Bake(args)) => packs::bake(&args),
        Some(Command::Check { file, json }) => match crate::platform::find_world(&file, Paging::Off)? {
            Found::Pack(_) if json => bail!("--json is for tilesets, and this is a pack"),
            Found::Pack(pack) => packs::check(*pack),
            Found::Tiles(source, name) => return tilesets::check(&*source, &name, json).map(or_exit_with(1)),
        },
        Some(Command::Serve { world, port, site }) => packs::serve(world.as_deref(), port, site.as_deref()),
        Some(Command::Export { world, out }) => packs::export(world.as_deref(), &out),
        Some(Command::Play(args)) => match play(args)? {
            Ending::Closed | Ending::Finished => Ok(String::new()),
            Ending::NoScreen(reason) => Err(reason),
        },
        None => match play(args::Play { common: common.clone(), ..Default::default() })? {
            Ending::Closed | Ending::Finished => Ok(String::new()),
            Ending::NoScreen(reason) => {
                eprintln!("keyhole: {reason:#}\nRunning `keyhole compare --route jet` instead.");
                let (route, out, start) = ("jet".into(), Default::default(), Start::Warm);
                compare::compare(&args::Compare { route, out, start, size: SIZE, pixels: false, common }, None)
            }
        },
    };
    Ok((report?, ExitCode::SUCCESS))
}

fn play(args: args::Play) -> Result<Ending> {
    // A route is a measurement, which must not depend on who runs it.
    let preferences = args.route.is_none().then(app::Preferences::open).flatten();
    let base = preferences.as_ref().map_or_else(Default::default, app::Preferences::settings);
    let settings = args.common.settings_over(base)?;
    let route = Route::chosen(args.route.as_deref().map(find_route).transpose()?, args.vehicle.as_deref())?;
    args.out.iter().try_for_each(|out| routes::check_spared(&route, out))?;
    // A world that was named is opened first, so that a wrong name is reported before any window.
    let named = args.common.one_world()?.map(world::open_named).transpose()?;
    let options = app::Options {
        display: app::Display { size: args.size },
        settings,
        route,
        starts_anyhow: args.route.is_none() && args.vehicle.is_none(),
        seconds: args.seconds,
        out: args.out,
        then: Vec::new(),
        save: args.save,
        preferences,
        has_keys: true,
    };
    let default = |progress: &mut dyn FnMut(_, _) -> _| Ok(Arc::new(world::open(None, Paging::On, progress)?).into());
    app::play(Box::new(move |progress| named.map_or_else(|| default(progress), Ok)), options)
}
