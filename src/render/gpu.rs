//! Finding an adapter and opening it.

use anyhow::{Context, Result, anyhow};
use std::sync::{Arc, OnceLock};

const ADVICE: &str = "no graphics adapter can be used. Install your GPU's Vulkan driver, or for software rendering \
                      Mesa's (mesa-vulkan-drivers on Debian and Ubuntu). `keyhole run` and `keyhole compare` need neither";

#[derive(Clone)]
pub struct Device {
    pub adapter: wgpu::Adapter,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// The first thing that went wrong. wgpu's own handler would panic.
    fault: Arc<OnceLock<String>>,
}

impl Device {
    pub fn headless() -> Result<Self> {
        Self::open(&wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env()), None)
    }

    pub fn open(instance: &wgpu::Instance, surface: Option<&wgpu::Surface>) -> Result<Self> {
        let power_preference = wgpu::PowerPreference::from_env().unwrap_or(wgpu::PowerPreference::HighPerformance);
        let options =
            wgpu::RequestAdapterOptions { power_preference, compatible_surface: surface, ..Default::default() };
        let adapter = pollster::block_on(instance.request_adapter(&options)).map_err(|_| anyhow!(ADVICE))?;
        let needed = wgpu::DownlevelFlags::VERTEX_STORAGE
            | wgpu::DownlevelFlags::FRAGMENT_STORAGE
            | wgpu::DownlevelFlags::BASE_VERTEX;
        anyhow::ensure!(adapter.get_downlevel_capabilities().flags.contains(needed), ADVICE);
        let descriptor = wgpu::DeviceDescriptor {
            required_features: adapter.features()
                & (wgpu::Features::INDIRECT_FIRST_INSTANCE | wgpu::Features::TIMESTAMP_QUERY),
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).context(ADVICE)?;
        let fault = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (fault.clone(), fault.clone());
        device.on_uncaptured_error(Arc::new(move |error| {
            _ = on_error.set(format!("the GPU reported an error: {error}"))
        }));
        device.set_device_lost_callback(move |_, message| _ = on_loss.set(format!("the GPU was lost. {message}")));
        Ok(Self { adapter, device, queue, fault })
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
        self.adapter.get_info().device_type == wgpu::DeviceType::Cpu
    }

    /// Its name, labelled if it is not a GPU.
    pub fn label(&self) -> String {
        let info = self.adapter.get_info();
        format!("{} ({}{})", info.name, info.backend, if self.is_software() { ", software rendering" } else { "" })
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
