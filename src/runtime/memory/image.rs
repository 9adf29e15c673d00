//! What makes a memory object an image: its geometry, and its views for kernels. Transfers treat its texels as bytes.

use crate::error::{Result, bail, ensure, error};
use crate::runtime::storage::shape::{Extent, Layout};
use crate::runtime::{Context, Device, storage::Residence};
use crate::vulkan::{Format, Geometry, ImageSupport, Resource, View};
use opencl_sys::CL_DEPTH;
use parking_lot::Mutex;
use vulcl_interface::{IMAGE_WORDS, ImageKind, ImageUse};

pub struct Image {
    pub geometry: Geometry,
    /// By the residence's address.
    faces: Mutex<Vec<(usize, Face)>>,
}

/// What kernels see of an image in one residence.
#[derive(Default)]
struct Face {
    /// By [`Lens`]. Each is made when a kernel first needs it.
    views: [Option<View>; 3],
    /// Vulkan has no 2D image with a pitch of our choice. So one of a buffer has this copy, which a launch fills first.
    shadow: Option<Resource>,
}

/// How a view shows the texels.
#[derive(Clone, Copy, PartialEq)]
enum Lens {
    AsStored,
    /// With their channels in a colour's order.
    Swizzled,
    /// As unsigned integers.
    Raw,
}

impl Image {
    /// The pitches are the application's, where 0 stands for the tightest.
    pub fn new(
        context: &Context,
        kind: ImageKind,
        format: Format,
        size: [usize; 3],
        pitches: [usize; 2],
        is_written: bool,
    ) -> Result<Self> {
        let able: Vec<_> = support(context).collect();
        ensure!(!able.is_empty(), CL_INVALID_OPERATION, "no device of the context has images");
        ensure!(!size.contains(&0), CL_INVALID_IMAGE_DESCRIPTOR, "an image of {size:?} texels is empty");
        ensure!(
            able.iter().any(|device| device.formats.contains(&format)),
            CL_IMAGE_FORMAT_NOT_SUPPORTED,
            "no device of the context has images of order {:#x} and type {:#x}",
            format.order,
            format.channel
        );
        let written = if is_written { " that isn't CL_MEM_READ_ONLY" } else { "" };
        let name = kind.type_name();
        ensure!(
            format.suits(kind, is_written),
            CL_IMAGE_FORMAT_NOT_SUPPORTED,
            "an {name}{written} can't have this format"
        );
        ensure!(
            able.iter().any(|device| fits(device, kind, size)),
            CL_INVALID_IMAGE_SIZE,
            "an {name} of {size:?} texels is too large for every device of the context"
        );
        let texel = format.texel_bytes();
        let layout = pitched(kind, [size[0] * texel, size[1], size[2]], pitches)
            .map_err(|why| error!(CL_INVALID_IMAGE_DESCRIPTOR, "{why}"))?;
        let Layout { row_pitch, slice_pitch, .. } = layout;
        ensure!(
            row_pitch.is_multiple_of(texel) && slice_pitch.is_multiple_of(row_pitch),
            CL_INVALID_IMAGE_DESCRIPTOR,
            "the pitches {pitches:?} aren't whole texels and whole rows"
        );
        Ok(Self { geometry: Geometry { kind, format, size, row_pitch, slice_pitch }, faces: Mutex::default() })
    }

    pub fn bytes(&self) -> usize {
        self.geometry.slice_pitch.saturating_mul(self.geometry.size[2])
    }

    /// The row pitch and the slice pitch as OpenCL reports them.
    pub fn pitches(&self) -> [usize; 2] {
        let Geometry { kind, row_pitch, slice_pitch, .. } = self.geometry;
        match kind {
            ImageKind::LineArray => [row_pitch, row_pitch],
            ImageKind::PlaneArray | ImageKind::Volume => [row_pitch, slice_pitch],
            ImageKind::Line | ImageKind::Buffer | ImageKind::Plane => [row_pitch, 0],
        }
    }

    /// Checks a box of texels, and gives it as one of bytes.
    pub fn locate(&self, origin: [usize; 3], region: [usize; 3]) -> Result<(Layout, Extent)> {
        let Geometry { format, size, row_pitch, slice_pitch, .. } = self.geometry;
        ensure!(
            (0..3).all(|axis| region[axis] > 0 && origin[axis].saturating_add(region[axis]) <= size[axis]),
            CL_INVALID_VALUE,
            "the region {region:?} at {origin:?} is empty, or isn't within the image's {size:?}"
        );
        let offset = origin[0] * format.texel_bytes() + origin[1] * row_pitch + origin[2] * slice_pitch;
        Ok((Layout { offset, row_pitch, slice_pitch }, [region[0] * format.texel_bytes(), region[1], region[2]]))
    }

    /// Whether it is of the type that a kernel takes.
    pub fn suits(&self, usage: ImageUse) -> bool {
        self.geometry.kind == usage.kind && (self.geometry.format.order == CL_DEPTH) == usage.is_depth
    }

    /// Checks that a device can hold this image.
    pub fn ensure_suits(&self, device: &Device) -> Result<()> {
        let Geometry { kind, format, size, .. } = self.geometry;
        let Some(support) = &device.description().images else { bail!(CL_INVALID_OPERATION, "{device} has no images") };
        ensure!(support.formats.contains(&format), CL_IMAGE_FORMAT_NOT_SUPPORTED, "{device} lacks the image's format");
        ensure!(fits(support, kind, size), CL_INVALID_IMAGE_SIZE, "the image is too large for {device}");
        Ok(())
    }

    /// Its size and format, as a kernel finds them in the argument block.
    pub fn words(&self) -> [u32; IMAGE_WORDS as usize] {
        let (Geometry { format, .. }, [x, y, z]) = (self.geometry, self.geometry.size.map(|side| side as u32));
        [x, y, z, format.order | format.channel << 16]
    }

    /// Adds a view for each binding of a kernel's argument. `origin` is where the image starts in the residence.
    /// Gives the copy that they show, if the image is a 2D one of a buffer.
    pub fn add_views(
        &self,
        residence: &Residence,
        origin: usize,
        usage: ImageUse,
        views: &mut Vec<View>,
    ) -> Result<Option<Resource>> {
        let (mut faces, key, gpu) = (self.faces.lock(), std::ptr::from_ref(residence).addr(), &residence.engine.gpu);
        let Geometry { kind, format, .. } = self.geometry;
        if !faces.iter().any(|(of, _)| *of == key) {
            let is_shadowed = matches!((kind, &residence.resource), (ImageKind::Plane, Resource::Buffer(_)));
            let shadow = is_shadowed.then(|| gpu.image(self.geometry).map(Resource::Image)).transpose()?;
            faces.push((key, Face { shadow, ..Face::default() }));
        }
        let (_, face) = faces.iter_mut().find(|(of, _)| *of == key).expect("it was just added");
        let (resource, offset) = face.shadow.as_ref().map_or((&residence.resource, origin), |shadow| (shadow, 0));
        let is_sampled = !usage.writes && kind != ImageKind::Buffer;
        let is_swizzled = is_sampled && gpu.description.target.swizzles_images && !format.is_in_order();
        let usual = if is_swizzled { Lens::Swizzled } else { Lens::AsStored };
        for lens in [usual, Lens::Raw].into_iter().take(usage.bindings()) {
            let known = &mut face.views[lens as usize];
            if known.is_none() {
                let format = if lens == Lens::Raw { format.as_integers() } else { format };
                *known =
                    Some(gpu.view(resource, offset, Geometry { format, ..self.geometry }, lens == Lens::Swizzled)?);
            }
            views.extend(known.clone());
        }
        Ok(face.shadow.clone())
    }
}

/// What each of a context's devices with images can do.
pub fn support(context: &Context) -> impl Iterator<Item = &ImageSupport> {
    context.devices.iter().filter_map(|device| device.description().images.as_ref())
}

fn fits(device: &ImageSupport, kind: ImageKind, size: [usize; 3]) -> bool {
    let most = match kind {
        ImageKind::Buffer => [device.max_buffer_texels, 1, 1],
        ImageKind::LineArray => [device.max_plane_side, device.max_layers, 1],
        ImageKind::Volume => [device.max_volume_side; 3],
        _ => [device.max_plane_side, device.max_plane_side, device.max_layers],
    };
    size.iter().zip(most).all(|(&side, most)| side <= most)
}

/// How a box of an image of this kind lies in the application's memory, given its row pitch and slice pitch.
pub fn pitched(kind: ImageKind, extent: Extent, [row, slice]: [usize; 2]) -> Result<Layout> {
    let at_least = |name: &str, given: usize, least: usize| {
        ensure!(given == 0 || given >= least, CL_INVALID_VALUE, "the {name} pitch {given} is less than {least}");
        ensure!(given.max(least) < 1 << 46, CL_INVALID_VALUE, "the {name} pitch lies beyond any memory");
        Ok(given.max(least))
    };
    let mut row_pitch = at_least("row", row, extent[0])?;
    if kind == ImageKind::LineArray {
        // OpenCL calls each of its rows a slice.
        row_pitch = at_least("slice", slice, row_pitch)?;
    }
    let has_slices = matches!(kind, ImageKind::PlaneArray | ImageKind::Volume);
    let slice_pitch = at_least("slice", if has_slices { slice } else { 0 }, row_pitch * extent[1])?;
    Ok(Layout { offset: 0, row_pitch, slice_pitch })
}
