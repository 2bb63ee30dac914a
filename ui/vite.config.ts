import { defineConfig } from 'vite';

export default defineConfig({
  base: './',
  build: {
    outDir: '../dist/ui',
    emptyOutDir: true,
    // The content security policy allows no fonts from data: URLs.
    assetsInlineLimit: 0,
    reportCompressedSize: false,
    // Libraries mark their files with "use client", which means nothing in a page.
    rolldownOptions: { onLog: (level, log, report) => log.code === 'MODULE_LEVEL_DIRECTIVE' || report(level, log) },
    // One script, so that a page left open across an upgrade never asks for a chunk that is gone.
    chunkSizeWarningLimit: 1000,
  },
});
