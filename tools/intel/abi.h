// The part of Linux's and libdrm's binary interfaces that the stub speaks, so that building it needs no libdrm-dev.
// Names follow drm.h, i915_drm.h, xe_drm.h and xf86drm.h. A request's struct ends at the last field that the stub uses.

#include <stddef.h>
#include <stdint.h>

#define DRM_IOCTL_BASE 'd'

// The numbers of the requests. Those of i915 start at 0x40.
enum {
    VERSION = 0x00,
    GEM_CLOSE = 0x09,
    GET_CAP = 0x0c,
    PRIME_HANDLE_TO_FD = 0x2d,
    I915_GETPARAM = 0x46,
    I915_GEM_BUSY = 0x57,
    I915_GEM_CREATE = 0x5b,
    I915_GEM_MMAP = 0x5e,
    I915_GEM_GET_APERTURE = 0x63,
    I915_GEM_MMAP_OFFSET = 0x64,
    I915_GEM_EXECBUFFER2 = 0x69,
    I915_GEM_CONTEXT_CREATE = 0x6d,
    I915_GEM_USERPTR = 0x73,
    I915_GEM_CONTEXT_GETPARAM = 0x74,
    I915_QUERY = 0x79,
    I915_GEM_VM_CREATE = 0x7a,
    I915_GEM_CREATE_EXT = 0x7c,
    SYNCOBJ_CREATE = 0xbf,
    SYNCOBJ_TIMELINE_WAIT = 0xca,
    SYNCOBJ_QUERY = 0xcb,
    SYNCOBJ_TIMELINE_SIGNAL = 0xcd,
};

enum {
    I915_PARAM_CHIPSET_ID = 4,
    I915_PARAM_CMD_PARSER_VERSION = 28,
    I915_PARAM_EU_TOTAL = 34,
    I915_PARAM_MMAP_GTT_VERSION = 40,
    I915_PARAM_CS_TIMESTAMP_FREQUENCY = 51,
    I915_PARAM_PERF_REVISION = 54,
};

enum {
    DRM_I915_QUERY_TOPOLOGY_INFO = 1,
    DRM_I915_QUERY_ENGINE_INFO = 2,
    DRM_I915_QUERY_MEMORY_REGIONS = 4,
    DRM_I915_QUERY_HWCONFIG_BLOB = 5,
    DRM_I915_QUERY_GEOMETRY_SUBSLICES = 6,
};

enum { I915_ENGINE_CLASS_RENDER = 0 };
enum { I915_MEMORY_CLASS_SYSTEM = 0 };
enum { I915_CONTEXT_PARAM_GTT_SIZE = 3 };
enum { I915_EXEC_USE_EXTENSIONS = 1 << 21 };
enum { I915_EXEC_FENCE_SIGNAL = 1 << 1 };
enum { DRM_SYNCOBJ_WAIT_FLAGS_WAIT_ALL = 1 << 0 };

struct drm_version {
    int major, minor, patchlevel;
    size_t name_len;
    char *name;
    size_t date_len;
    char *date;
    size_t desc_len;
    char *desc;
};
struct drm_get_cap { uint64_t capability, value; };
struct drm_gem_close { uint32_t handle; };
struct drm_syncobj_create { uint32_t handle; };
struct drm_syncobj_timeline_wait { uint64_t handles, points; int64_t timeout_nsec; uint32_t count_handles, flags; };
struct drm_syncobj_timeline_array { uint64_t handles, points; uint32_t count_handles; };

struct drm_i915_getparam { int32_t param; int *value; };
struct drm_i915_gem_get_aperture { uint64_t aper_size, aper_available_size; };
struct drm_i915_gem_create { uint64_t size; uint32_t handle; };
struct drm_i915_gem_userptr { uint64_t user_ptr, user_size; uint32_t flags, handle; };
struct drm_i915_gem_mmap_offset { uint32_t handle, pad; uint64_t offset; };
struct drm_i915_gem_mmap { uint32_t handle, pad; uint64_t offset, size, addr_ptr; };
struct drm_i915_gem_busy { uint32_t handle, busy; };
struct drm_i915_gem_context_create { uint32_t ctx_id; };
struct drm_i915_gem_context_param { uint32_t ctx_id, size; uint64_t param, value; };
struct drm_i915_gem_vm_control { uint64_t extensions; uint32_t flags, vm_id; };
struct drm_i915_gem_execbuffer2 { uint64_t buffers_ptr; uint32_t buffer_count, unused[5]; uint64_t cliprects_ptr, flags; };
struct drm_i915_gem_execbuffer_ext_timeline_fences { uint64_t header[4], fence_count, handles_ptr, values_ptr; };
struct drm_i915_gem_exec_fence { uint32_t handle, flags; };

struct drm_i915_query { uint32_t num_items, flags; uint64_t items_ptr; };
struct drm_i915_query_item { uint64_t query_id; int32_t length; uint32_t flags; uint64_t data_ptr; };
struct drm_i915_query_topology_info {
    uint16_t flags, max_slices, max_subslices, max_eus_per_subslice;
    uint16_t subslice_offset, subslice_stride, eu_offset, eu_stride;
    uint8_t data[];
};
struct drm_i915_query_engine_info {
    uint32_t num_engines, reserved[3];
    struct { uint16_t engine_class, engine_instance; uint64_t unused[6]; } engines[];
};
struct drm_i915_query_memory_regions {
    uint32_t num_regions, reserved[3];
    struct { uint16_t memory_class, memory_instance; uint64_t probed_size, unallocated_size, unused[8]; } regions[];
};

// xe's requests have the same numbers as some of i915's.
enum {
    XE_DEVICE_QUERY = 0x40,
    XE_GEM_CREATE = 0x41,
    XE_GEM_MMAP_OFFSET = 0x42,
    XE_VM_CREATE = 0x43,
    XE_VM_BIND = 0x45,
    XE_EXEC_QUEUE_CREATE = 0x46,
    XE_EXEC = 0x49,
};

enum { XE_QUERY_ENGINES, XE_QUERY_MEM_REGIONS, XE_QUERY_CONFIG, XE_QUERY_GT_LIST };
enum { XE_QUERY_HWCONFIG = 4, XE_QUERY_TOPOLOGY };
enum { XE_TOPO_DSS_GEOMETRY = 1, XE_TOPO_L3_BANK = 3, XE_TOPO_SIMD16_EU_PER_DSS = 5 };
enum { XE_SYNC_FLAG_SIGNAL = 1 << 0 };

struct drm_xe_device_query { uint64_t extensions; uint32_t query, size; uint64_t data; };
struct drm_xe_gem_create { uint64_t extensions, size; uint32_t placement, flags, vm_id, handle; };
struct drm_xe_gem_mmap_offset { uint64_t extensions; uint32_t handle, flags; uint64_t offset; };
struct drm_xe_vm_create { uint64_t extensions; uint32_t flags, vm_id; };
struct drm_xe_vm_bind { uint64_t extensions, unused[12]; uint32_t pad, num_syncs; uint64_t syncs; };
struct drm_xe_exec_queue_create { uint64_t extensions; uint32_t unused[3], exec_queue_id; };
struct drm_xe_exec { uint64_t extensions; uint32_t exec_queue_id, num_syncs; uint64_t syncs; };
struct drm_xe_sync { uint64_t extensions; uint32_t type, flags, handle, pad; uint64_t timeline_value, reserved[2]; };

// The answers that are lists, each with one item.
struct drm_xe_query_engines { uint32_t count, pad; uint64_t engine[4]; };
struct drm_xe_query_mem_regions { uint32_t count, pad, ids, min_page_size; uint64_t total_size, unused[9]; };
struct drm_xe_query_config { uint32_t count, pad; uint64_t revision_and_id, flags, min_alignment, va_bits, priority; };
struct drm_xe_query_gt_list {
    uint32_t count, pad, ids[3], reference_clock;
    uint64_t near_mem_regions, far_mem_regions;
    uint16_t ip_ver_major, ip_ver_minor, ip_ver_rev;
    uint64_t reserved[7];
};
struct drm_xe_query_topology_mask { uint16_t gt_id, type; uint32_t num_bytes; uint64_t mask; };

enum { HWCONFIG_MAX_DUAL_SUBSLICES = 2, HWCONFIG_L3_BANK_SIZE_IN_KB = 64 };

enum { DRM_MAJOR = 226 };
enum { DRM_NODE_PRIMARY = 0, DRM_NODE_RENDER = 2, DRM_NODE_MAX = 3 };
enum { DRM_BUS_PCI = 0 };

typedef struct { uint16_t domain; uint8_t bus, dev, func; } drmPciBusInfo;
typedef struct { uint16_t vendor_id, device_id, subvendor_id, subdevice_id; uint8_t revision_id; } drmPciDeviceInfo;
typedef struct {
    char **nodes;
    int available_nodes, bustype;
    drmPciBusInfo *businfo;
    drmPciDeviceInfo *deviceinfo;
} drmDevice, *drmDevicePtr;
