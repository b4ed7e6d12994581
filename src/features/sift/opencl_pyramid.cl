// Builds SIFT's Gaussian pyramid on OpenCL; scale_space.h defines it. One launch makes one level,
// with both passes of the separable blur, so that a level is read and written once.

// Converts the uploaded pixels to the working image.
// Split: a group per kSiftItemsPerGroup columns of kClRowsPerItem rows, and an item per column.
// Bound: memory bandwidth.
KERNEL ConvertToGrey(__global float* storage, __global const uchar* pixels, int width, int height,
                     int channels, int channel_bytes, float downscale_x, float downscale_y,
                     struct OpenClPlaneLayout out_layout) {
  const struct ImageView image = {pixels, width, height, channels, channel_bytes};
  const struct ImagePlane out = PlaneAt(storage, out_layout);
  const bool is_shrunk = out.width != width || out.height != height;
  const int x = get_global_id(0);
  const int top = get_group_id(1) * kClRowsPerItem;
  if (x >= out.width) return;
  for (int y = top; y < min(top + kClRowsPerItem, out.height); ++y) {
    PlaneRow(out, y)[x] =
        is_shrunk ? DownscaledGreyAt(image, downscale_x, downscale_y, x, y) : GreyAt(image, x, y);
  }
}

static float4 GatherColumns(__global const float* row, int4 columns) {
  return (float4)(row[columns.x], row[columns.y], row[columns.z], row[columns.w]);
}

// Upsamples a plane bilinearly by 2^doublings.
// Split: a group per tile of the result.
// Bound: memory bandwidth.
KERNEL Upsample(__global float* storage, struct OpenClPlaneLayout in_layout, int doublings,
                struct OpenClPlaneLayout out_layout) {
  const struct ImagePlane in = PlaneAt(storage, in_layout);
  const struct ImagePlane out = PlaneAt(storage, out_layout);
  const int x = get_group_id(0) * kClTileColumns + TileColumnOfItem();
  const int top = get_group_id(1) * kClTileRows + TileRowOfItem();
  if (x >= out.width) return;
  const int factor = 1 << doublings;
  const float step = 1.0f / factor;
  const int4 columns = x + (int4)(0, 1, 2, 3);
  const int4 left = min(columns >> doublings, in.width - 1);
  const int4 right = min(left + 1, in.width - 1);
  const float4 across = convert_float4(columns & (factor - 1)) * step;
  for (int y = top; y < min(top + kClRowsPerItem, out.height); ++y) {
    __global const float* above = PlaneRow(in, y >> doublings);
    __global const float* below = ClampedPlaneRow(in, (y >> doublings) + 1);
    const float down = (y & (factor - 1)) * step;
    float4 at_left = GatherColumns(above, left);
    float4 at_right = GatherColumns(above, right);
    at_left += down * (GatherColumns(below, left) - at_left);
    at_right += down * (GatherColumns(below, right) - at_right);
    *QuadAt(PlaneRow(out, y), x) = at_left + across * (at_right - at_left);
  }
}

// Filters the quad at column `x` down the columns, for kClRowsPerItem rows from `top` on, into a
// column of the tile. Columns outside the plane repeat its edge.
static void BlurDownColumns(struct ImagePlane in, int x, int top, __constant float* weights,
                            int radius, __local float4* tile_column) {
#pragma OPENCL FP_CONTRACT ON
  const int last = in.width - 1;
  const int read_x = clamp(x, 0, last & ~3);
  float4 sums[kClRowsPerItem];
#pragma unroll
  for (int i = 0; i < kClRowsPerItem; ++i) sums[i] = 0;
#pragma unroll 4
  for (int k = -radius; k < kClRowsPerItem + radius; ++k) {
    const float4 quad = *QuadAt(ClampedPlaneRow(in, top + k), read_x);
#pragma unroll
    for (int i = 0; i < kClRowsPerItem; ++i) sums[i] += weights[k - i] * quad;
  }
  if (x < 0 || x + 3 > last) {
    const int4 lanes = clamp(x + (int4)(0, 1, 2, 3), 0, last) - read_x;
#pragma unroll
    for (int i = 0; i < kClRowsPerItem; ++i) {
      const float4 sum = sums[i];
      sums[i] = lanes < 2 ? (lanes == 0 ? sum.xxxx : sum.yyyy) : (lanes == 2 ? sum.zzzz : sum.wwww);
    }
  }
#pragma unroll
  for (int i = 0; i < kClRowsPerItem; ++i) tile_column[i * kClTileQuads] = sums[i];
}

// Filters a quad of each of kClRowsPerItem rows of the tile along its row, into `sums`.
static void BlurAlongRows(__local const float4* tile_column, __constant float* weights, int radius,
                          float4* sums) {
#pragma OPENCL FP_CONTRACT ON
#pragma unroll
  for (int i = 0; i < kClRowsPerItem; ++i) sums[i] = 0;
  for (int k = -BlurHaloQuads(radius); k <= BlurHaloQuads(radius); ++k) {
    // The filter is symmetric, so these are the weights of a sample of quad k for the four results.
    const float4 of_x = vload4(0, weights - 4 * k);
    const float4 of_y = vload4(0, weights - 4 * k - 1);
    const float4 of_z = vload4(0, weights - 4 * k - 2);
    const float4 of_w = vload4(0, weights - 4 * k - 3);
#pragma unroll
    for (int i = 0; i < kClRowsPerItem; ++i) {
      const float4 quad = tile_column[i * kClTileQuads + k];
      sums[i] += quad.x * of_x;
      sums[i] += quad.y * of_y;
      sums[i] += quad.z * of_z;
      sums[i] += quad.w * of_w;
    }
  }
}

// Applies both passes of the Gaussian blur whose table is number `table`, with clamped edges. If
// `halved_layout` has a width, that plane receives the even samples of the result, which start the
// next octave.
// Split: a group per tile. Each item filters down the columns into local memory, and then along the
//   rows.
// Bound: memory bandwidth, 8 bytes per pixel.
KERNEL Blur(__global float* storage, struct OpenClPlaneLayout in_layout, __constant float* tables,
            int table, int radius, struct OpenClPlaneLayout out_layout,
            struct OpenClPlaneLayout halved_layout) {
  __local float4 tile[kClTileRows * kClTileQuads];
  __constant float* weights = tables + table * kBlurTableSize + kBlurTableRadius;
  __local float4* tile_column = tile + TileRowOfItem() * kClTileQuads + TileColumnOfItem() / 4;
  const int halo = 4 * BlurHaloQuads(radius);
  const int offset = TileColumnOfItem() - halo;
  const int x = (int)get_group_id(0) * BlurredColumnsPerTile(radius) + offset;
  const int top = get_group_id(1) * kClTileRows + TileRowOfItem();
  const struct ImagePlane out = PlaneAt(storage, out_layout);
  if (x < out.width + halo && top < out.height)
    BlurDownColumns(PlaneAt(storage, in_layout), x, top, weights, radius, tile_column);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (offset < 0 || offset >= BlurredColumnsPerTile(radius) || x >= out.width || top >= out.height)
    return;

  float4 sums[kClRowsPerItem];
  BlurAlongRows(tile_column, weights, radius, sums);
  const struct ImagePlane halved = PlaneAt(storage, halved_layout);
#pragma unroll
  for (int i = 0; i < kClRowsPerItem; ++i) {
    if (top + i >= out.height) continue;
    *QuadAt(PlaneRow(out, top + i), x) = sums[i];
    if (halved.width > 0 && i % 2 == 0)
      *(__global float2*)(PlaneRow(halved, (top + i) / 2) + x / 2) = sums[i].even;
  }
}
