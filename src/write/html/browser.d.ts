// What browsers have and TypeScript 4.8 does not know of.
interface Array<T> {
  findLast(test: (item: T) => boolean): T | undefined;
}

declare class DecompressionStream extends TransformStream {
  constructor(format: "gzip");
}

interface CanvasRenderingContext2D {
  roundRect(x: number, y: number, width: number, height: number, radius: number): void;
}
