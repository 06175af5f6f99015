//! `dialtongue call`: plays one recording as a gateway would, to check a set-up.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;

use anyhow::{Context, Result, bail};
use clap::Args;
use dialtongue_core::{Error, Mode, NamedReport};
use serde::Serialize;
use uuid::Uuid;

use crate::dial::{Audio, Dialler, Dialling, News, Playing};
use crate::identify::plain_line;
use crate::terminal::complain;

#[derive(Args)]
pub struct Arguments {
    /// A recording, or - for standard input
    #[arg(value_name = "FILE")]
    path: PathBuf,
    /// The call's id [default: a new UUID]
    #[arg(long, value_name = "ID")]
    call_id: Option<String>,
    /// Print the result as a line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    dialling: Dialling,
}

#[derive(Serialize)]
struct JsonLine<'a> {
    #[serde(flatten)]
    named: NamedReport<'a>,
    call_id: &'a str,
    via: &'a str,
}

pub fn run(Arguments { path, call_id, json, dialling }: Arguments) -> Result<ExitCode> {
    if path.is_dir() {
        return Err(Error::Options("a call plays one recording; `dialtongue bench` takes a folder".into()).into());
    }
    let input = dialling.headerless.expand(&[path])?.remove(0);
    let (name, via) = (input.name(), dialling.via.name());
    let audio = Audio::read(&input, dialling.channel).with_context(|| name.clone())?;
    let (playing, is_routed) =
        (Playing::new(audio.clone(), audio.length()), dialling.mode.is_none_or(|mode| mode == Mode::Route));
    let call_id = call_id.filter(|id| !id.is_empty()).unwrap_or_else(|| Uuid::new_v4().to_string());

    let last = Mutex::new(None::<News>);
    let hear = |news: News| {
        let mut last = last.lock().expect("nothing panics with it");
        if news.is_decided && news.shed.is_none() && last.is_none() {
            let (seconds, delay) = (news.needed_seconds, playing.delay_after(news.needed_seconds).as_millis());
            complain(format!("Decided {seconds:.1} s into the call; the answer took {delay} ms"));
        }
        if news.is_decided {
            *last = Some(news);
            if is_routed {
                playing.hang_up();
            }
        }
    };
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let dialler = Dialler::new(dialling, 1).await?;
        complain(format!("Calling by {via} as {call_id}"));
        dialler.place(&call_id, playing.clone(), &hear).await
    })?;

    let News { shed, report, .. } = last.into_inner()?.context("the server gave no result")?;
    if let Some(cause) = shed {
        bail!("the server shed the call: {cause}");
    }
    let line = JsonLine { named: NamedReport { path: &name, report: &report }, call_id: &call_id, via: &via };
    writeln!(
        std::io::stdout(),
        "{}",
        if json { serde_json::to_string(&line)? } else { plain_line(&name, &report, true) }
    )?;
    Ok(ExitCode::SUCCESS)
}
