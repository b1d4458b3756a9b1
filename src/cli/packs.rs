//! `bake`, `check`, `export` and `serve`.

use super::args::Bake;
use super::world;
use crate::pack::{Entry, Layer, Pack, Paging, Placement, Recipe, Survey};
use crate::platform::{Served, Server};
use crate::space::Key;
use crate::text::mib;
use anyhow::{Result, anyhow, bail, ensure};
use rayon::prelude::*;
use std::fmt::Write;
use std::path::{Path, PathBuf};

const DAMAGE_LISTED: usize = 5;
/// `check` reads neighbours together, since from a server each read is a request.
const CHECKED_TOGETHER_BYTES: u64 = 1 << 20;

pub fn bake(args: &Bake) -> Result<String> {
    // A recipe's own files are relative to it, and these are not.
    let found = |path: &PathBuf| match args.recipe {
        Some(_) => std::path::absolute(path).unwrap_or(path.clone()),
        None => path.clone(),
    };
    let flagged = |recipe: Recipe| Recipe {
        osm: args.osm.as_ref().map(found).or(recipe.osm),
        terrain: if args.terrain.is_empty() { recipe.terrain } else { args.terrain.iter().map(found).collect() },
        bbox: args.bbox.map(Vec::from).or(recipe.bbox),
        driving_side: args.driving_side.or(recipe.driving_side),
        seed: args.seed.unwrap_or(recipe.seed),
        size_km: args.size_km.unwrap_or(recipe.size_km),
        cell_m: args.cell_m.unwrap_or(recipe.cell_m),
        ..recipe
    };
    let recipe = match &args.recipe {
        Some(path) => world::load_recipe(path, flagged)?,
        None => flagged(Recipe::default()).checked()?,
    };
    super::bake_file(&recipe, &args.out, world::baking_bar())?;
    describe(&crate::platform::open_pack(&args.out)?)
}

pub fn check(pack: Pack) -> Result<String> {
    let mut entries = Vec::from_iter(Layer::ALL.into_iter().flat_map(|layer| pack.entries(layer)));
    entries.sort_by_key(|(_, entry)| entry.offset);
    let runs = entries.chunk_by(|a, b| a.1.offset / CHECKED_TOGETHER_BYTES == b.1.offset / CHECKED_TOGETHER_BYTES);
    let bar = crate::lab::bar("checking", entries.len() as u64);
    let check_run = |run| find_damage(&pack, run).inspect(|_| bar.inc(run.len() as u64));
    let damage = Vec::from_iter(runs).into_par_iter().map(check_run).collect::<Result<Vec<_>>>()?.concat();
    if !damage.is_empty() {
        let listed = damage[..damage.len().min(DAMAGE_LISTED)].join("; ")
            + if damage.len() > DAMAGE_LISTED { "; …" } else { "" };
        bail!(
            "{} is damaged in {} of {} payloads: {listed}. Make it again with `keyhole bake`",
            pack.name,
            damage.len(),
            entries.len()
        );
    }
    Ok(format!("{}\n\nAll {} payloads are sound.", describe(&pack)?, entries.len()))
}

/// `run` is in the order of the file. What cannot be read is an error, and not damage.
fn find_damage(pack: &Pack, run: &[(Key, Entry)]) -> Result<Vec<String>> {
    let start = run[0].1.offset;
    let bytes = pack.read_range(start..run.iter().map(|(_, entry)| entry.place().end).fold(start, u64::max))?;
    let mut damage = Vec::new();
    for &(key, entry) in run {
        if let Err(error) = pack.verify(key, &bytes[(entry.offset - start) as usize..][..entry.packed_bytes as usize]) {
            pack.outage().map_or(Ok(()), |outage| Err(anyhow!(outage)))?;
            damage.push(format!("{} {}, {} ({error:#})", Layer::of(key).name(), key.tile.x, key.tile.z));
        }
    }
    Ok(damage)
}

pub fn serve(world: Option<&Path>, port: u16, site: Option<&Path>) -> Result<String> {
    let is_file = world.is_none_or(|path| !path.to_str().is_some_and(crate::platform::is_address));
    ensure!(is_file, "`serve` takes a file, and not an address");
    let no_site = site.filter(|site| !Server::is_site(site)).map(Path::display);
    no_site.map_or(Ok(()), |site| Err(anyhow!("{site} is not the browser build; write one with web/build")))?;
    let server = Server::bind(port)?;
    let path = world.map_or_else(world::default_path, |path| Ok(path.into()))?;
    let served = match crate::platform::tileset_at(&path) {
        Some(root) => world::open_named(&root).map(|_| Served::Tileset(root))?,
        None => world::open(world, Paging::On, world::baking_bar()).map(|_| Served::Pack(path.clone()))?,
    };
    let address = format!("http://{}{}", server.address, served.path());
    println!("{address}");
    eprintln!("Serving {} until Ctrl-C. Try: keyhole play --world {address}", path.display());
    let site = site.or(path.parent().filter(|folder| Server::is_site(folder)));
    site.iter().for_each(|_| eprintln!("Or open http://{}/{} in a browser", server.address, served.query()));
    server.run(served, site).map(|()| String::new())
}

pub fn export(world: Option<&Path>, out: &Path) -> Result<String> {
    let pack = world::open(world, Paging::Off, world::baking_bar())?;
    let tiles = crate::export::levels(&pack).map(|layer| pack.entries(layer).count()).sum::<usize>();
    let bar = crate::lab::bar("exporting", tiles as u64);
    let clean_up = || crate::text::abandon_replacing(out);
    let tileset = crate::platform::with_cleanup(clean_up, || crate::export::export(&pack, out, || bar.inc(1)))?;
    Ok(format!("The tileset is {}, with {tiles} .glb files beside it", tileset.display()))
}

/// Lines about the map that a city is from, if it is from one.
fn describe_map(pack: &Pack) -> Result<String> {
    let metadata = pack.metadata()?;
    let (Some(survey), Some(credit)) = (&metadata.survey, &metadata.credit) else { return Ok(String::new()) };
    let Survey { origin, datum_m, driving_side, buildings, roads, areas, .. } = survey;
    let Recipe { osm, terrain, bbox, .. } = pack.recipe.clone();
    let ground = match Vec::from_iter(terrain.iter().map(|file| format!("{file:?}"))).join(", ") {
        files if files.is_empty() => "flat".into(),
        files => format!("{files}, with y = 0 at {datum_m:.1} m above the sea"),
    };
    let lines = [
        format!("map     {:?}, {credit}", osm.unwrap_or_default()),
        format!("origin  lat = {:.7}, lon = {:.7}", origin.lat, origin.lon),
        format!("area    bbox = {:?}", bbox.unwrap_or_default()),
        format!("ground  {ground}"),
        format!("traffic keeps {}", format!("{driving_side:?}").to_lowercase()),
        format!("buildings  {buildings}\nroads      {roads}\nareas      {areas}"),
    ];
    Ok(format!("\n{}", lines.join("\n")))
}

fn describe(pack: &Pack) -> Result<String> {
    let Recipe { seed, size_km, cell_m, ref models, .. } = pack.recipe.clone().without_folders();
    let model = |Placement { file, at, heading_deg, scale }: &Placement| {
        format!("\nmodel   file = {file:?}, at = {at:?}, heading_deg = {heading_deg}, scale = {scale}")
    };
    let models = String::from_iter(models.iter().map(model)) + &describe_map(pack)?;
    let mut text = format!(
        "pack    {} (format {})\nrecipe  seed = {seed}, size_km = {size_km}, cell_m = {cell_m} ({} m a side){models}\nhash    {:016x}\n\n{:15}{:>9}{:>14}{:>14}",
        pack.name, pack.format, pack.layout.side_m, pack.content_hash, "layer", "payloads", "packed MiB", "decoded MiB",
    );
    let rows = Layer::ALL.iter().map(|layer| (layer.name(), std::slice::from_ref(layer)));
    for (name, layers) in rows.chain([("total", &Layer::ALL[..])]) {
        let entries = layers.iter().flat_map(|&layer| pack.entries(layer));
        let (count, packed, decoded) =
            entries.fold((0, 0, 0), |sum, (_, e)| (sum.0 + 1, sum.1 + e.packed_bytes, sum.2 + e.bytes));
        _ = write!(text, "\n{name:15}{count:>9}{:>14.1}{:>14.1}", mib(packed), mib(decoded));
    }
    Ok(text)
}
