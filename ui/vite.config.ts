import { defineConfig } from 'vite';

export default defineConfig({
  base: './',
  build: {
    outDir: '../dist/ui',
    emptyOutDir: true,
    // The content security policy allows no fonts from data: URLs.
    assetsInlineLimit: 0,
    reportCompressedSize: false,
    // One script, so that a page left open across an upgrade never asks for a chunk that is gone.
    chunkSizeWarningLimit: 1000,
  },
});
