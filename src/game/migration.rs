//! Settings files and routes of an older format, brought up to this one as they are read.

use super::Settings;
use crate::text;
use anyhow::Result;
use toml::Table;

/// Of settings files and routes.
pub const FORMAT: i64 = 2;
/// In format 1, any of these also chose to stream by radius, unless `stream.by` had been given.
const CLASSIC_KEYS: [&str; 4] = ["stream.wedge_deg", "stream.lead_s", "stream.adaptive_lead", "stream.keep_drawn"];

/// `changes` are a file's tables of settings, in the order that they apply.
pub fn migrate<'a>(format: Option<i64>, changes: impl IntoIterator<Item = &'a mut Table>) -> Result<()> {
    if text::check_format(format, FORMAT)? == FORMAT {
        return Ok(());
    }
    for table in changes {
        let keys = Settings::flattened(table);
        if keys.contains_key("stream.by") {
            break;
        }
        if keys.keys().any(|key| CLASSIC_KEYS.contains(&key.as_str())) {
            table.insert("stream.by".into(), "radius".into());
            break;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::game::{Route, Settings};
    use crate::stream::By::{Radius, Sight};

    #[test]
    fn a_classic_key_means_radius_only_in_a_file_of_format_1_that_does_not_choose() {
        for (format, keys, by) in [
            ("", "stream.lead_s = 2", Radius),
            ("format = 1", "'Stream.Wedge_Deg' = 70", Radius),
            ("format = 1", "stream = { keep_drawn = true }", Radius),
            ("format = 1", "stream = { adaptive_lead = true, by = 'sight' }", Sight),
            ("format = 1", "stream.shape = 'sphere'", Sight),
            ("format = 2", "stream.lead_s = 2", Sight),
        ] {
            let [mut of_file, mut of_route, mut again] = [Settings::default(); 3];
            of_file.set_from_file(&format!("{format}\n{keys}")).unwrap();
            let route = Route::parse("", &format!("{format}\nstart = 'runway'\nstep = [{{ set = {{ {keys} }} }}]"));
            route.unwrap().changes().for_each(|table| of_route.set_all(table).unwrap());
            again.set_from_file(&Settings::file_of(&of_file.changes_from(&Settings::default()))).unwrap();
            assert_eq!((of_file.stream.by, of_route, again), (by, of_file, of_file), "{format} {keys}");
        }
        let mut typed = Settings::default();
        typed.set_from_argument("stream.lead_s=2").unwrap();
        assert_eq!(typed.stream.by, Sight);
        assert!(typed.set_from_file("format = 3").unwrap_err().to_string().contains("not from 1 to 2"));
    }

    #[test]
    fn a_route_that_has_chosen_sight_keeps_it_through_a_later_classic_key() {
        let steps = "{ set = { stream.by = 'sight' } }, { set = { stream.lead_s = 2 } }";
        let (route, mut settings) =
            (Route::parse("", &format!("start = 'runway'\nstep = [{steps}]")), Settings::default());
        route.unwrap().changes().for_each(|table| settings.set_all(table).unwrap());
        assert_eq!((settings.stream.by, settings.stream.lead_s), (Sight, 2.0));
    }
}
