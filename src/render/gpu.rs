//! Finding an adapter and opening it.

use anyhow::{Context, Result, anyhow};
use std::sync::{Arc, OnceLock};

const ADVICE: &str = "no graphics adapter can be used. Install your GPU's Vulkan driver, or for software rendering \
                      Mesa's (mesa-vulkan-drivers on Debian and Ubuntu). `keyhole run` and `keyhole compare` need neither";

const LOSS_ADVICE: &str = "Its driver may have been reset, or have run out of memory. If that happens again, close other \
                           programs that use it, or set view.quality=low";

/// The game draws the same without any of these.
const OPTIONAL_FEATURES: wgpu::Features = wgpu::Features::INDIRECT_FIRST_INSTANCE
    .union(wgpu::Features::TIMESTAMP_QUERY)
    .union(wgpu::Features::TEXTURE_COMPRESSION_BC);

#[derive(Clone)]
pub struct Device {
    pub adapter: wgpu::Adapter,
    info: Arc<wgpu::AdapterInfo>,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// The first thing that went wrong. wgpu's own handler would panic.
    fault: Arc<OnceLock<String>>,
}

/// Draws find their data by `first_instance` and `base_vertex`. On DX12 those reach the shader only through wgpu's
/// validation of indirect calls, so there it is always on. Elsewhere it would only cost the main thread time for each command.
fn with_needed_flags(mut flags: wgpu::InstanceFlags, backends: wgpu::Backends) -> wgpu::InstanceFlags {
    flags.set(wgpu::InstanceFlags::VALIDATION_INDIRECT_CALL, backends.contains(wgpu::Backends::DX12));
    flags
}

/// If none does, the error has the advice and each one's reason.
fn first_that_opens<A, D>(adapters: impl Iterator<Item = A>, open: impl Fn(A) -> Result<D>) -> Result<D> {
    let mut reasons = std::collections::BTreeSet::new();
    for adapter in adapters {
        match open(adapter) {
            Ok(device) => return Ok(device),
            Err(error) => reasons.insert(format!(". Tried {error:#}")),
        };
    }
    Err(anyhow!("{ADVICE}{}", String::from_iter(reasons)))
}

impl Device {
    pub fn headless() -> Result<Self> {
        Self::open(&Self::instance(wgpu::InstanceDescriptor::new_without_display_handle_from_env()), None)
    }

    pub fn instance(descriptor: wgpu::InstanceDescriptor) -> wgpu::Instance {
        wgpu::Instance::new(wgpu::InstanceDescriptor {
            flags: with_needed_flags(
                descriptor.flags,
                descriptor.backends & wgpu::Instance::enabled_backend_features(),
            ),
            ..descriptor
        })
    }

    /// Tries the adapter that wgpu prefers, and then every other, real GPUs first.
    pub fn open(instance: &wgpu::Instance, surface: Option<&wgpu::Surface>) -> Result<Self> {
        let power_preference = wgpu::PowerPreference::from_env().unwrap_or(wgpu::PowerPreference::HighPerformance);
        let options =
            wgpu::RequestAdapterOptions { power_preference, compatible_surface: surface, ..Default::default() };
        let preferred = pollster::block_on(instance.request_adapter(&options)).ok();
        let others = std::iter::once_with(|| {
            let mut all = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()));
            all.retain(|adapter| surface.is_none_or(|surface| adapter.is_surface_supported(surface)));
            all.sort_by_key(|adapter| adapter.get_info().device_type == wgpu::DeviceType::Cpu);
            all
        });
        first_that_opens(preferred.into_iter().chain(others.flatten()), |adapter| {
            let info = adapter.get_info();
            pollster::block_on(Self::on(adapter, OPTIONAL_FEATURES))
                .with_context(|| format!("{} ({})", info.name, info.backend))
        })
    }

    /// A browser offers one adapter.
    pub async fn in_browser(instance: &wgpu::Instance) -> Result<Self> {
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        };
        Self::on(instance.request_adapter(&options).await?, OPTIONAL_FEATURES).await
    }

    /// The same adapter, as if it lacked `features`.
    pub fn without(&self, features: wgpu::Features) -> Result<Self> {
        pollster::block_on(Self::on(self.adapter.clone(), OPTIONAL_FEATURES - features))
    }

    async fn on(adapter: wgpu::Adapter, wanted: wgpu::Features) -> Result<Self> {
        let needed = wgpu::DownlevelFlags::VERTEX_STORAGE
            | wgpu::DownlevelFlags::FRAGMENT_STORAGE
            | wgpu::DownlevelFlags::BASE_VERTEX
            | wgpu::DownlevelFlags::COMPUTE_SHADERS
            | wgpu::DownlevelFlags::INDIRECT_EXECUTION;
        anyhow::ensure!(
            adapter.get_downlevel_capabilities().flags.contains(needed),
            "it lacks storage buffers, compute shaders, indirect draws or a base vertex"
        );
        let features = adapter.features() & wanted;
        // With wgpu's own blocks of 128 MiB and more, a page that is freed would never reach the driver.
        let memory_hints = wgpu::MemoryHints::Manual { suballocated_device_memory_block_size: 4 << 20..8 << 20 };
        let descriptor = wgpu::DeviceDescriptor {
            required_features: features,
            required_limits: adapter.limits(),
            memory_hints,
            ..Default::default()
        };
        let (device, queue) = adapter.request_device(&descriptor).await?;
        let fault = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (fault.clone(), fault.clone());
        device.on_uncaptured_error(Arc::new(move |error| {
            _ = on_error.set(format!("the GPU reported an error: {error}"))
        }));
        device.set_device_lost_callback(move |_, message| {
            _ = on_loss.set(format!("the GPU was lost ({}). {LOSS_ADVICE}", message.trim_end_matches(['.', '\n'])))
        });
        Ok(Self { info: Arc::new(adapter.get_info()), adapter, device, queue, fault })
    }

    /// An error once the device is lost or has failed.
    pub fn check(&self) -> Result<()> {
        _ = self.device.poll(wgpu::PollType::Poll);
        self.fault.get().map_or(Ok(()), |fault| Err(anyhow!("{}", fault.trim_end())))
    }

    pub(super) fn has_failed(&self) -> bool {
        self.fault.get().is_some()
    }

    pub fn is_software(&self) -> bool {
        self.info.device_type == wgpu::DeviceType::Cpu
    }

    pub(super) fn is_gl(&self) -> bool {
        self.info.backend == wgpu::Backend::Gl
    }

    pub fn reads_compressed_textures(&self) -> bool {
        self.device.features().contains(wgpu::Features::TEXTURE_COMPRESSION_BC)
    }

    /// Its name, labelled if it is not a GPU.
    pub fn label(&self) -> String {
        let info = &self.info;
        // A browser keeps the name to itself.
        let name = if info.name.is_empty() { "The browser's adapter" } else { &info.name };
        format!("{name} ({}{})", info.backend, if self.is_software() { ", software rendering" } else { "" })
    }

    /// The most pixels along a side of a picture.
    pub fn side_max(&self) -> u32 {
        self.device.limits().max_texture_dimension_2d
    }

    pub(super) fn texture(
        &self,
        size: [u32; 3],
        format: wgpu::TextureFormat,
        samples: u32,
        usage: wgpu::TextureUsages,
    ) -> wgpu::Texture {
        self.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width: size[0], height: size[1], depth_or_array_layers: size[2] },
            mip_level_count: 1,
            sample_count: samples,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: usage | wgpu::TextureUsages::RENDER_ATTACHMENT,
            view_formats: &[format.remove_srgb_suffix()],
        })
    }

    pub(super) fn buffer(&self, label: &str, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
        let usage = usage | wgpu::BufferUsages::COPY_DST;
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some(label),
            size,
            usage,
            mapped_at_creation: false,
        })
    }

    pub(super) fn bind(
        &self,
        layout: &wgpu::BindGroupLayout,
        resources: Vec<wgpu::BindingResource>,
    ) -> wgpu::BindGroup {
        let entries: Vec<_> =
            (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_adapter_that_cannot_run_the_game_hides_none_that_can() {
        let open = |name: &'static str| if name == "Vulkan" { Ok(name) } else { Err(anyhow!("{name}: it is too old")) };
        assert_eq!(first_that_opens(["GL", "Vulkan"].into_iter(), open).unwrap(), "Vulkan");
        let error = first_that_opens(["GL", "GL"].into_iter(), open).unwrap_err().to_string();
        assert_eq!(error, format!("{ADVICE}. Tried GL: it is too old"));
    }

    #[test]
    fn indirect_validation_stays_on_wherever_dx12_may_be_chosen() {
        let flags = [wgpu::Backends::all(), wgpu::Backends::VULKAN]
            .map(|backends| with_needed_flags(wgpu::InstanceFlags::empty(), backends));
        assert_eq!(flags, [wgpu::InstanceFlags::VALIDATION_INDIRECT_CALL, wgpu::InstanceFlags::empty()]);
    }
}
