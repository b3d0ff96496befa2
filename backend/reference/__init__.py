"""Full-reference metrics: VMAF, PSNR and SSIM of a video against its source, aligned by content."""
