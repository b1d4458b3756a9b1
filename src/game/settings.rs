//! Every setting by its name, with its limits. Files, `--set`, routes and the overlay all go through here.

use super::migration;
use crate::measure::DiskPreset;
use crate::pack::Layer;
use crate::platform::{JOBS_MAX, LoaderSettings};
use crate::render::{DebugView, Quality, ViewSettings, Weather};
use crate::sim;
use crate::stream::{self, By, Reach, Shape};
use crate::text;
use crate::world::World;
use anyhow::{Context, Result, anyhow, bail, ensure};
use std::ops::RangeInclusive;
use toml::{Table, Value};

const PRESET_KEYS: [&str; 3] = ["disk.mib_s", "disk.latency_ms", "disk.seek_ms"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    pub stream: stream::Settings,
    /// By layer. Only [some](Layer::WITH_RADII) have names.
    pub reach: [Reach; Layer::STREAMED.len()],
    pub loader: LoaderSettings,
    disk_preset: DiskPreset,
    /// Which of [`PRESET_KEYS`] have been given, and so win over any preset.
    disk_given: [bool; 3],
    /// Whether `stream.error_px` has been given, and so wins over a world's own default.
    is_error_given: bool,
    pub budgets: stream::Budgets,
    pub view: ViewSettings,
    pub second_player: bool,
    /// A small picture that follows the second player, and streams what it draws.
    pub pip: bool,
    /// Cell bounds and the region's outline in the 3D view.
    pub bounds: bool,
    pub invert_pitch: bool,
    pub life: sim::Settings,
    pub mute: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            stream: stream::Settings { by: By::Sight, requests: 96, ..Default::default() },
            reach: Layer::STREAMED.map(Layer::default_radii_m).map(|[near_m, far_m]| Reach { near_m, far_m }),
            loader: LoaderSettings::default(),
            disk_preset: DiskPreset::None,
            disk_given: [false; 3],
            is_error_given: false,
            budgets: stream::Budgets::default(),
            view: ViewSettings::default(),
            second_player: false,
            pip: false,
            bounds: false,
            invert_pitch: false,
            life: sim::Settings::default(),
            mute: false,
        }
    }
}

/// One of a few named values.
trait Choice {
    fn name(&self) -> &'static str;
    fn choose(&mut self, key: &str, name: &str) -> Result<()>;
}

macro_rules! choice {
    ($type:ty: $($name:literal => $value:ident),+) => {
        impl Choice for $type {
            fn name(&self) -> &'static str {
                match self { $(Self::$value => $name),+ }
            }

            fn choose(&mut self, key: &str, name: &str) -> Result<()> {
                text::choose(key, name, [$(($name, Self::$value)),+]).map(|value| *self = value)
            }
        }
    };
}

choice!(By: "sight" => Sight, "radius" => Radius);
choice!(Shape: "keyhole" => Keyhole, "sphere" => Sphere, "frustum" => Frustum);
choice!(DiskPreset: "none" => None, "nvme" => Nvme, "ssd" => Ssd, "hdd" => Hdd, "dvd" => Dvd, "broadband" => Broadband, "mobile" => Mobile);
choice!(DebugView: "off" => Off, "rungs" => Levels, "payloads" => Payloads);
choice!(Quality: "auto" => Auto, "low" => Low, "medium" => Medium, "high" => High);
choice!(Weather: "clear" => Clear, "rain" => Rain, "snow" => Snow);

enum Slot<'a> {
    Number(&'a mut f64, RangeInclusive<f64>),
    /// Written in a unit of this many bytes.
    Bytes(&'a mut u64, f64, RangeInclusive<f64>),
    Count(&'a mut usize, RangeInclusive<f64>),
    Flag(&'a mut bool),
    Choice(&'a mut dyn Choice),
}

impl Slot<'_> {
    fn get(&self) -> Value {
        match self {
            Self::Number(value, _) => (**value).into(),
            Self::Bytes(bytes, unit, _) => (**bytes as f64 / unit).into(),
            Self::Count(count, _) => (**count as i64).into(),
            Self::Flag(flag) => (**flag).into(),
            Self::Choice(choice) => choice.name().into(),
        }
    }

    fn set(self, key: &str, value: &Value) -> Result<()> {
        let number = |range| {
            let number = value.as_float().or(value.as_integer().map(|whole| whole as f64));
            text::within(key, number.with_context(|| format!("{key} must be a number, not {value}"))?, range)
        };
        match self {
            Self::Number(slot, range) => *slot = number(range)?,
            Self::Bytes(slot, unit, range) => *slot = (number(range)? * unit) as u64,
            Self::Count(slot, range) => {
                let count = number(range)?;
                ensure!(count.fract() == 0.0, "{key} must be a whole number, not {count}");
                *slot = count as usize;
            }
            Self::Flag(slot) => {
                *slot = value.as_bool().with_context(|| format!("{key} must be true or false, not {value}"))?
            }
            Self::Choice(slot) => {
                slot.choose(key, value.as_str().with_context(|| format!("{key} must be a name, not {value}"))?)?
            }
        }
        Ok(())
    }
}

impl Settings {
    /// The sun is low, and there are no lamps yet.
    pub const EVENING_HOUR: f64 = 17.9;

    /// The defaults of a game that follows no route.
    pub fn for_free_play() -> Self {
        let mut settings = Self::default();
        settings.view.hour = Self::EVENING_HOUR;
        settings
    }

    fn slots(&mut self) -> Vec<(String, Slot<'_>)> {
        let Self { stream, loader, view, .. } = self;
        let named = [
            ("stream.shape", Slot::Choice(&mut stream.shape)),
            ("stream.by", Slot::Choice(&mut stream.by)),
            ("stream.error_px", Slot::Number(&mut stream.error_px, 0.0..=1000.0)),
            ("stream.visibility", Slot::Flag(&mut stream.visibility)),
            ("stream.wedge_deg", Slot::Number(&mut stream.wedge_deg, 1.0..=360.0)),
            ("stream.lead_s", Slot::Number(&mut stream.lead_s, 0.0..=60.0)),
            ("stream.adaptive_lead", Slot::Flag(&mut stream.adaptive_lead)),
            ("stream.keep_drawn", Slot::Flag(&mut stream.keep_drawn)),
            ("stream.merge_reads", Slot::Flag(&mut loader.merges_reads)),
            ("stream.second_player", Slot::Flag(&mut self.second_player)),
            ("budget.memory_mib", Slot::Bytes(&mut stream.memory_bytes, text::MIB, 0.0..=65536.0)),
            ("budget.upload_kib", Slot::Bytes(&mut self.budgets.upload_bytes, 1024.0, 1.0..=1048576.0)),
            ("budget.main_ms", Slot::Number(&mut self.budgets.main_ms, 0.01..=1000.0)),
            ("budget.workers", Slot::Count(&mut loader.workers, 1.0..=64.0)),
            ("budget.requests", Slot::Count(&mut stream.requests, 1.0..=JOBS_MAX as f64)),
            ("budget.all_at_once", Slot::Flag(&mut stream.unlimited)),
            ("disk.preset", Slot::Choice(&mut self.disk_preset)),
            ("disk.mib_s", Slot::Number(&mut loader.disk.mib_s, 0.0..=100000.0)),
            ("disk.latency_ms", Slot::Number(&mut loader.disk.latency_ms, 0.0..=60000.0)),
            ("disk.seek_ms", Slot::Number(&mut loader.disk.seek_ms, 0.0..=60000.0)),
            ("disk.fail_share", Slot::Number(&mut loader.disk.fail_share, 0.0..=1.0)),
            ("view.debug", Slot::Choice(&mut view.debug)),
            ("view.quality", Slot::Choice(&mut view.quality)),
            ("view.tint", Slot::Flag(&mut view.is_tinted)),
            ("view.bounds", Slot::Flag(&mut self.bounds)),
            ("view.pip", Slot::Flag(&mut self.pip)),
            ("sky.hour", Slot::Number(&mut view.hour, 0.0..=24.0)),
            ("sky.weather", Slot::Choice(&mut view.weather)),
            ("life.traffic", Slot::Flag(&mut self.life.traffic)),
            ("life.people", Slot::Flag(&mut self.life.people)),
            ("sound.mute", Slot::Flag(&mut self.mute)),
            ("controls.invert_pitch", Slot::Flag(&mut self.invert_pitch)),
        ];
        let reaches = Layer::STREAMED.into_iter().zip(&mut self.reach).filter(|own| Layer::WITH_RADII.contains(&own.0));
        let radii = reaches.flat_map(|(layer, Reach { near_m, far_m })| {
            [("near_m", near_m), ("far_m", far_m)]
                .map(|(name, radius)| (format!("layer.{}.{name}", layer.name()), Slot::Number(radius, 0.0..=50000.0)))
        });
        named.into_iter().map(|(key, slot)| (key.to_owned(), slot)).chain(radii).collect()
    }

    pub fn reach_of(&self, layer: Layer) -> Reach {
        self.reach[layer.radii_of() as usize]
    }

    /// With the error that is the default in `world`, unless one has been given.
    pub fn suited_to(mut self, world: &World) -> Self {
        if !self.is_error_given {
            self.stream.error_px = stream::Settings::default().error_px * world.error_scale();
        }
        self
    }

    /// With each far radius at least as long as that of `other`.
    pub fn reaching_as_far_as(mut self, other: &Self) -> Self {
        self.reach.iter_mut().zip(other.reach).for_each(|(own, other)| own.far_m = own.far_m.max(other.far_m));
        self
    }

    pub fn set(&mut self, key: &str, value: &Value) -> Result<()> {
        if let Value::Table(table) = value {
            return table.iter().try_for_each(|(name, value)| self.set(&format!("{key}.{name}"), value));
        }
        let fixed = key
            .strip_prefix("layer.")
            .and_then(|rest| Layer::named(rest.split('.').next()?))
            .filter(|layer| !Layer::WITH_RADII.contains(layer));
        ensure!(fixed.is_none(), "there is no setting called {key:?}: that layer has no radii of its own");
        let mut changed = *self;
        text::choose("setting", key, changed.slots())?.set(key, value)?;
        changed.is_error_given |= key.eq_ignore_ascii_case("stream.error_px");
        let (disk, preset) = (&mut changed.loader.disk, changed.disk_preset.settings());
        let pairs = [
            (&mut disk.mib_s, preset.mib_s),
            (&mut disk.latency_ms, preset.latency_ms),
            (&mut disk.seek_ms, preset.seek_ms),
        ];
        for (((own, preset), is_given), name) in pairs.into_iter().zip(&mut changed.disk_given).zip(PRESET_KEYS) {
            *is_given |= key.eq_ignore_ascii_case(name);
            if key.eq_ignore_ascii_case("disk.preset") && !*is_given {
                *own = preset;
            }
        }
        let mib_s = changed.loader.disk.mib_s;
        ensure!(mib_s == 0.0 || mib_s >= 0.001, "disk.mib_s must be 0, for the real disk, or at least 0.001");
        *self = changed;
        Ok(())
    }

    /// Takes all of a preset, whatever has been given.
    pub fn use_disk_preset(&mut self, preset: DiskPreset) {
        (self.disk_preset, self.disk_given, self.loader.disk) = (preset, [false; 3], preset.settings());
    }

    /// Keys may be dotted, or nested in tables.
    pub fn set_all(&mut self, table: &Table) -> Result<()> {
        table.iter().try_for_each(|(key, value)| self.set(key, value))
    }

    /// The same changes, with each key dotted and in lower case, however it was written.
    pub fn flattened(table: &Table) -> Table {
        let entries = |(key, value): (&String, &Value)| match value {
            Value::Table(inner) => {
                let inner = Self::flattened(inner).into_iter();
                inner.map(|(name, value)| (format!("{}.{name}", key.to_lowercase()), value)).collect()
            }
            _ => vec![(key.to_lowercase(), value.clone())],
        };
        table.iter().flat_map(entries).collect()
    }

    /// Whether setting the key `one` can undo the key `other`. Both are in lower case.
    pub fn overrides(one: &str, other: &str) -> bool {
        one == other || (other == "disk.preset" && PRESET_KEYS.contains(&one))
    }

    pub fn set_from_file(&mut self, toml: &str) -> Result<()> {
        let mut table: Table = text::parse(toml)?;
        let format =
            table.remove("format").map(|format| format.as_integer().ok_or(anyhow!("format must be a whole number")));
        migration::migrate(format.transpose()?, [&mut table])?;
        self.set_all(&table)
    }

    /// From `KEY=VALUE`, where a name needs no quotes.
    pub fn set_from_argument(&mut self, argument: &str) -> Result<()> {
        let Some((key, value)) = argument.split_once('=') else { bail!("write --set as KEY=VALUE, not {argument:?}") };
        let value = value.trim();
        let number = value.parse::<f64>().map(Value::Float);
        self.set(key.trim(), &number.or_else(|_| value.parse()).unwrap_or_else(|_| value.into()))
    }

    /// Those that differ from `before`, by name.
    pub fn changes_from(&self, before: &Self) -> Table {
        let mut before = *before;
        let preset = (self.disk_preset != before.disk_preset)
            .then(|| ("disk.preset".to_owned(), self.disk_preset.name().into()));
        // What a preset brings with it is no change of its own.
        preset.iter().for_each(|(key, name)| _ = before.set(key, name));
        let others =
            self.list().into_iter().zip(before.list()).filter(|(own, before)| own != before).map(|(own, _)| own);
        Table::from_iter(preset.into_iter().chain(others))
    }

    /// The text of a settings file that makes `changes`.
    pub fn file_of(changes: &Table) -> String {
        let lines = String::from_iter(changes.iter().map(|(key, value)| format!("{key} = {value}\n")));
        format!("format = {}\n{lines}", migration::FORMAT)
    }

    /// Every setting, by its name.
    pub fn list(&self) -> Vec<(String, Value)> {
        self.to_owned().slots().into_iter().map(|(key, slot)| (key, slot.get())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dotted_nested_and_typed_in_settings_agree() {
        let [mut nested, mut dotted, mut typed] = [Settings::default(); 3];
        nested.set_from_file("\u{feff}[layer.geometry]\r\nfar_m = 500\r\n[stream]\r\nshape = \"Sphere\"\r\n").unwrap();
        dotted.set_from_file("format = 1\n\"layer.geometry.far_m\" = 500.0\nstream.shape = 'sphere'").unwrap();
        ["layer.geometry.far_m=500", "stream.shape = sphere"]
            .iter()
            .for_each(|text| typed.set_from_argument(text).unwrap());
        assert_eq!((nested.reach[Layer::Geometry as usize].far_m, nested.stream.shape), (500.0, Shape::Sphere));
        assert_eq!([nested, dotted], [typed; 2]);
    }

    #[test]
    fn a_wrong_setting_is_refused_by_name_and_changes_nothing() {
        for (argument, message) in [
            ("stream.wedge=60", "did you mean stream.wedge_deg?"),
            ("stream.wedge_deg=nan", "stream.wedge_deg must be from 1 to 360, not NaN"),
            ("budget.workers=1.5", "must be a whole number"),
            ("stream.shape=cube", "choose from keyhole, sphere, frustum"),
            ("stream.keep_drawn=yes", "must be true or false"),
            ("disk.mib_s=1e-9", "at least 0.001"),
            ("disk.mib_s", "KEY=VALUE"),
        ] {
            let mut settings = Settings::default();
            let error = settings.set_from_argument(argument).unwrap_err().to_string();
            assert!(error.contains(message), "{argument}: {error}");
            assert_eq!(settings, Settings::default());
        }
    }

    #[test]
    fn a_disk_key_wins_over_a_preset_in_either_order_and_through_a_file() {
        for arguments in [["disk.preset=hdd", "disk.seek_ms=0"], ["disk.seek_ms=0", "disk.preset=hdd"]] {
            let [mut settings, mut again] = [Settings::default(); 2];
            arguments.iter().for_each(|argument| settings.set_from_argument(argument).unwrap());
            assert_eq!((settings.loader.disk.mib_s, settings.loader.disk.seek_ms), (95.0, 0.0));
            again.set_from_file(&Settings::file_of(&settings.changes_from(&Settings::default()))).unwrap();
            assert_eq!(again, settings);
        }
    }

    #[test]
    fn the_manual_lists_every_setting() {
        let manual = include_str!("../../docs/settings.md");
        for (key, _) in Settings::default().list().into_iter().filter(|(key, _)| !key.starts_with("layer.")) {
            assert!(manual.contains(&format!("`{key}`")), "{key}");
        }
    }
}
