export interface Settings {
  framework: "react" | "vue";
  url: string;
  token: string;
}
