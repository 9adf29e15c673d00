//! What makes a memory object an image: its geometry, and its views for kernels. Transfers treat its texels as bytes.

use crate::error::{Result, bail, ensure, error};
use crate::runtime::storage::shape::{Extent, Layout};
use crate::runtime::{Context, Device, storage::Residence};
use crate::vulkan::{Format, Geometry, ImageSupport, Resource, View};
use parking_lot::Mutex;
use vulcl_interface::{IMAGE_WORDS, ImageKind};

pub struct Image {
    pub geometry: Geometry,
    /// By the residence's address.
    faces: Mutex<Vec<(usize, Face)>>,
}

/// What kernels see of an image in one residence.
#[derive(Clone)]
pub struct Face {
    pub view: View,
    /// The same texels as unsigned integers. It is made when a kernel first moves blocks of them.
    pub raw_view: Option<View>,
    /// Vulkan has no 2D image with a pitch of our choice. So one of a buffer has this copy, which a launch fills first.
    pub shadow: Option<Resource>,
}

impl Image {
    /// The pitches are the application's, where 0 stands for the tightest.
    pub fn new(
        context: &Context,
        kind: ImageKind,
        format: Format,
        size: [usize; 3],
        pitches: [usize; 2],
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
        ensure!(
            able.iter().any(|device| fits(device, kind, size)),
            CL_INVALID_IMAGE_SIZE,
            "an {} of {size:?} texels is too large for every device of the context",
            kind.type_name()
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

    /// `origin` is where the image starts in the residence.
    pub fn face(&self, residence: &Residence, origin: usize, needs_raw_view: bool) -> Result<Face> {
        let (mut faces, key, gpu) = (self.faces.lock(), std::ptr::from_ref(residence).addr(), &residence.engine.gpu);
        let view = |shadow: &Option<Resource>, geometry| match shadow {
            Some(shadow) => gpu.view(shadow, 0, geometry),
            None => gpu.view(&residence.resource, origin, geometry),
        };
        if !faces.iter().any(|(of, _)| *of == key) {
            let is_shadowed =
                matches!((self.geometry.kind, &residence.resource), (ImageKind::Plane, Resource::Buffer(_)));
            let shadow = is_shadowed.then(|| gpu.image(self.geometry).map(Resource::Image)).transpose()?;
            faces.push((key, Face { view: view(&shadow, self.geometry)?, raw_view: None, shadow }));
        }
        let (_, face) = faces.iter_mut().find(|(of, _)| *of == key).expect("it was just added");
        if needs_raw_view && face.raw_view.is_none() {
            let format = self.geometry.format.as_integers();
            face.raw_view = Some(view(&face.shadow, Geometry { format, ..self.geometry })?);
        }
        Ok(face.clone())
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
